from memsys.engine import Engine
from memsys.lifecycle.consolidation.cycle import COUNTS, cycle
from memsys.lifecycle.consolidation.wording import Reflector
from memsys.runs.run import Run
from memsys_workflows.declaring import workflow


@workflow("hippocampal-consolidation", schedule="0 3 * * *", counts=COUNTS)
async def hippocampal_consolidation(engine: Engine, run: Run) -> None:
    """Replays use, extracts facts from episodes, integrates observations, moves idle memories
    from hot to warm, and links related ones."""
    await cycle(run, Reflector(engine.observer.chat_model))
