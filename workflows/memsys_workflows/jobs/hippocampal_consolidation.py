from memsys.engine import Engine
from memsys.lifecycle.consolidation import abstraction, deriving, discovery
from memsys.lifecycle.consolidation.levels import FACT, HEURISTIC, PRINCIPLE
from memsys.lifecycle.consolidation.wording import Reflector
from memsys.lifecycle.stages import advance
from memsys.lifecycle.tiers import cool_idle
from memsys.runs.run import Run
from memsys_workflows.declaring import workflow

COUNTS = [*abstraction.COUNTS, "cooled", "linked", "flagged"]


@workflow("hippocampal-consolidation", schedule="0 3 * * *", counts=COUNTS)
async def hippocampal_consolidation(engine: Engine, run: Run) -> None:
    """Replays use, extracts facts from episodes, integrates observations, moves idle memories
    from hot to warm, and links related ones."""
    reflector = Reflector(engine.observer.chat_model)
    # Replay
    await advance(run)
    await deriving.withdraw_unfounded(run)
    # Extract
    await abstraction.abstract(run, FACT, reflector)
    # Integrate
    await abstraction.abstract(run, PRINCIPLE, reflector, nightly=True)
    await abstraction.abstract(run, HEURISTIC, reflector)
    # Prune
    await cool_idle(run)
    # Reorganise
    await discovery.discover(run)
    await discovery.flag_unlinked(run)
