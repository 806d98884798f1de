from memsys.engine import Engine
from memsys.lifecycle.governance import COUNTS, review
from memsys.runs.run import Run
from memsys_workflows.declaring import workflow


@workflow("monthly-governance-review", schedule="0 9 1 * *", counts=COUNTS)
async def monthly_governance_review(engine: Engine, run: Run) -> None:
    """Writes a note of the memories that are expiring, never used, sensitive or redacted."""
    await review(run)
