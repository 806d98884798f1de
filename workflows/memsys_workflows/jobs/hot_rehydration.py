from memsys.engine import Engine
from memsys.lifecycle.tiers import rehydrate
from memsys.runs.run import Run
from memsys_workflows.declaring import workflow


@workflow("hot-rehydration", schedule="0 2 * * 0", counts=["promoted"])
async def hot_rehydration(engine: Engine, run: Run) -> None:
    """Moves busy and pinned memories to the hot tier."""
    await rehydrate(run)
