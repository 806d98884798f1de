"""Queues the runs that are due, where no CronJob does. It imports no workflow."""

from memsys.engine import Engine
from memsys.model.access import ADMIN, ALL_PROJECTS, Context
from memsys.runs.record import RunRecord
from memsys.runs.timetable import Timetable


async def queue_next(engine: Engine, timetable: Timetable) -> RunRecord | None:
    """Only the one that is due longest, so that a laptop that wakes does one at a time."""
    if not await _due(engine, timetable):
        return None
    async with engine.runs.lock("scheduler") as is_mine:
        # Asked again, as another server may have queued it meanwhile.
        if is_mine and (name := await _due(engine, timetable)):
            return await engine.runs.add(Context(ADMIN, ALL_PROJECTS), name, cause="schedule")
    return None


async def _due(engine: Engine, timetable: Timetable) -> str | None:
    now = engine.clock()
    turns = [(each.next_run, each.name) for each in await timetable.standings() if each.next_run]
    return next((name for turn, name in sorted(turns) if turn <= now), None)
