from memsys.engine import Engine
from memsys.lifecycle.criteria import Criteria
from memsys.lifecycle.pruning import prune
from memsys.lifecycle.stages import advance
from memsys.runs.run import Run
from memsys_workflows.declaring import Input, workflow


class Pruning(Input):
    criteria: Criteria | None = None
    """Demotes these and proposes archiving them, in place of what the thresholds select."""


@workflow(
    "active-pruning",
    schedule="0 5 * * 0",
    counts=["staged", "demoted", "to_downgrade", "to_archive", "proposed", "withdrawn"],
    takes=Pruning,
)
async def active_pruning(engine: Engine, run: Run, given: Pruning) -> None:
    """Fades and demotes idle memories, and proposes downgrading or archiving them."""
    if given.criteria is None:
        await advance(run)
    await prune(run, given.criteria)
