"""What each recall showed, to which session, and whether it was used."""

import asyncio
from collections import deque
from dataclasses import replace
from datetime import datetime
from uuid import UUID, uuid4

from pydantic import BaseModel

from memsys.activity.events import Event
from memsys.activity.log import ActivityLog
from memsys.clock import Clock
from memsys.errors import InvalidArgument, NotFound
from memsys.model.access import ALL_PROJECTS, Context
from memsys.model.memory import Recalled
from memsys.storage.database import Database

QUERY_CHARACTERS = 500
MAX_WAITING = 10_000
FLUSH_SECONDS = 0.25
BEST_SCORE = "best_score"
"""In a trace's detail, beside the verdicts by id."""


class TracedRecall(Recalled):
    trace_id: UUID
    """For memory_trace_feedback."""


class Trace(BaseModel):
    trace_id: UUID
    at: datetime
    by: str
    """A tool, or a hook's behaviour."""
    ids: list[UUID]
    used: list[UUID] = []
    ignored: list[UUID] = []


class SessionRecalled(BaseModel):
    session_id: str
    ids: list[UUID]
    """In the order first shown."""
    traces: list[Trace]


class Traces:
    def __init__(self, database: Database, log: ActivityLog, clock: Clock) -> None:
        self._database = database
        self._log = log
        self._clock = clock
        self._waiting: deque[tuple[Context, Event]] = deque(maxlen=MAX_WAITING)
        self._flushing = asyncio.Lock()

    def note(self, context: Context, query: str, recalled: Recalled) -> Recalled:
        """The reply, with the id of its trace."""
        may_write = context.caller.has("write") and context.caller.owns(context.project)
        if not may_write or context.is_scratch or context.project == ALL_PROJECTS:
            return recalled
        id = uuid4()
        event = Event(
            id=str(id),
            kind="recall",
            at=self._clock(),
            name="memory_recall",
            text=query,
            memory_ids=[hit.id for hit in recalled.results],
            detail={BEST_SCORE: round(recalled.results[0].score, 3)} if recalled.results else {},
        )
        self.add(context, event)
        if not recalled.results:
            return recalled
        return TracedRecall(results=recalled.results, degraded=recalled.degraded, trace_id=id)

    def add(self, context: Context, trace: Event) -> None:
        """Written after the reply, so a crash loses the last moment's traces."""
        is_long = len(trace.text) > QUERY_CHARACTERS  # and a cut could hide a secret's shape
        self._waiting.append((context, replace(trace, text="") if is_long else trace))

    async def flush(self) -> None:
        async with self._flushing:
            for _ in range(len(self._waiting)):
                await self._log.append(*self._waiting.popleft())

    async def attribute(self, context: Context, trace_id: UUID, session_id: str) -> bool:
        """MCP does not say which session calls. The hook after the call does."""
        await self.flush()
        return bool(
            await self._database.fetch(
                """UPDATE events SET session_id = $3 WHERE id = $2 AND kind = 'recall'
                AND project_id = (SELECT id FROM projects WHERE name = $1)
                AND coalesce(session_id, $3) = $3 RETURNING key""",
                context.project_to_write(),
                str(trace_id),
                session_id,
            )
        )

    async def of_session(self, context: Context, session_id: str, limit: int) -> SessionRecalled:
        """Every id, and the last `limit` traces."""
        await self.flush()
        events = [e for e in await self._log.read(context, session_id, ["recall"]) if e.memory_ids]
        shown = list(dict.fromkeys(id for event in events for id in event.memory_ids))
        ids = [memory.id for memory in await self._log.memories(context, shown)]
        traces = [_trace(event, set(ids)) for event in events[-limit:]]
        return SessionRecalled(session_id=session_id, ids=ids, traces=traces)

    async def give_feedback(
        self, context: Context, trace_id: UUID, used: list[UUID], ignored: list[UUID]
    ) -> Trace:
        """A later word on a memory replaces an earlier one."""
        context.project_to_write()
        await self.flush()
        event = await self._log.get(context, str(trace_id))
        if event is None or event.kind != "recall":
            raise NotFound(
                f"trace_id: there is no trace {trace_id} in project {context.project!r}. "
                "Take one from memory_recall or session_recalled."
            )
        for field, ids in (("used", used), ("ignored", ignored)):
            if strays := set(ids) - set(event.memory_ids):
                raise InvalidArgument(f"{field}: {strays.pop()} is not in the trace. Leave it out.")
        if both := set(used) & set(ignored):
            raise InvalidArgument(f"ignored: {both.pop()} is also in used. Give it once.")
        verdicts = {str(id): id in used for id in used + ignored}
        await self._log.annotate(event, **verdicts)
        event.detail.update(verdicts)
        return _trace(event, {m.id for m in await self._log.memories(context, event.memory_ids)})


def _trace(event: Event, visible: set[UUID]) -> Trace:
    ids = [id for id in event.memory_ids if id in visible]
    return Trace(
        trace_id=UUID(event.id),
        at=event.at,
        by=event.name or "",
        ids=ids,
        used=[id for id in ids if event.detail.get(str(id)) is True],
        ignored=[id for id in ids if event.detail.get(str(id)) is False],
    )
