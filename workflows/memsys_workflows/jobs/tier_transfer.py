from memsys.engine import Engine
from memsys.lifecycle.tiers import cool_idle, transfer
from memsys.runs.run import Run
from memsys_workflows.declaring import workflow


@workflow("tier-transfer", schedule="30 3 * * *", counts=["cooled", "chilled", "warmed"])
async def tier_transfer(engine: Engine, run: Run) -> None:
    """Moves idle memories down to warm and cold, and cold ones that are used again to warm."""
    await cool_idle(run)
    await transfer(run)
