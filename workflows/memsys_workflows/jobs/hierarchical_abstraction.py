from memsys.engine import Engine
from memsys.lifecycle.consolidation import abstraction, deriving
from memsys.lifecycle.consolidation.levels import LEVELS
from memsys.lifecycle.consolidation.wording import Reflector
from memsys.runs.run import Run
from memsys_workflows.declaring import workflow


@workflow("hierarchical-abstraction", counts=abstraction.COUNTS)
async def hierarchical_abstraction(engine: Engine, run: Run) -> None:
    """Makes facts of episodes, principles of statements and heuristics of principles. Each cites
    its sources, which stay."""
    reflector = Reflector(engine.observer.chat_model)
    await deriving.withdraw_unfounded(run)
    for level in LEVELS:
        await abstraction.abstract(run, level, reflector)
