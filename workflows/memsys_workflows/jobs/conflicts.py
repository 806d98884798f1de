from memsys.engine import Engine
from memsys.lifecycle.pairs.detecting import link_conflicts
from memsys.lifecycle.pairs.resolving import resolve_conflicts
from memsys.runs.run import Run
from memsys_workflows.declaring import Input, workflow


class Coverage(Input):
    everything: bool = False
    """Also compare the memories that have not changed since the last run."""


@workflow("contradiction-check", schedule="0 1 * * *", counts=["conflicts"], takes=Coverage)
async def contradiction_check(engine: Engine, run: Run, given: Coverage) -> None:
    """Links new and changed memories to those that they seem to contradict."""
    await link_conflicts(run, given.everything)


@workflow(
    "conflict-resolver", schedule="30 1 * * *", counts=["superseded", "proposed", "withdrawn"]
)
async def conflict_resolver(engine: Engine, run: Run) -> None:
    """Supersedes the older memory of each clear conflict, and sends the others to the inbox."""
    await resolve_conflicts(run)
