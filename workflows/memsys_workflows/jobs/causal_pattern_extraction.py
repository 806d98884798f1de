from memsys.engine import Engine
from memsys.lifecycle.consolidation.causes import learn_missed_fixes, link_failures
from memsys.runs.run import Run
from memsys_workflows.declaring import workflow


@workflow(
    "causal-pattern-extraction", schedule="30 5 * * *", counts=["fixes", "failures", "resolved"]
)
async def causal_pattern_extraction(engine: Engine, run: Run) -> None:
    """Learns the fixes that the hooks missed, and links each failure to what resolved it."""
    await learn_missed_fixes(run, engine.activity)
    await link_failures(run)
