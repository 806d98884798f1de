"""Has the chat model read a session's messages for what the rules missed.

`events.model_due_at` is queue, lease and pause in one: null once read, else when to try next.
"""

import asyncio
import logging
import time
from datetime import timedelta

from memsys.activity.events import EVENT_COLUMNS, Event
from memsys.clock import Clock
from memsys.indexing.indexes import Component
from memsys.model.access import Caller, Context
from memsys.observer.chat_model import ChatError, ChatModel
from memsys.observer.echoes import Known
from memsys.observer.keeping import Cited, Recorder, Yield, inferred_memory
from memsys.observer.questioning import INSTRUCTIONS, candidates, questions
from memsys.observer.reading import Backgrounds
from memsys.storage.database import Connection, Database, Row

POLL_SECONDS = 2.0
PROBE_SECONDS = 30.0
IDLE = timedelta(minutes=10)
LEASE_MARGIN = timedelta(minutes=1)
MESSAGES_AT_ONCE = 8

log = logging.getLogger(__name__)


class SecondReading:
    def __init__(
        self,
        database: Database,
        model: ChatModel,
        backgrounds: Backgrounds,
        recorder: Recorder,
        clock: Clock,
    ) -> None:
        self._database = database
        self._model = model
        self._backgrounds = backgrounds
        self._recorder = recorder
        self._clock = clock
        self._absence: str | None = None
        self._last_failure: str | None = None
        self._probe_at = 0.0

    def component(self) -> Component:
        if fault := self._absence or self._last_failure:
            return Component(ok=False, detail=f"{fault}. Extraction is by rules until it works.")
        return Component(ok=True, detail=self._model.name)

    async def close(self) -> None:
        await self._model.close()

    async def step(self) -> bool:
        """Returns whether more may wait."""
        if not await self._is_present() or not (session := await self._next_session()):
            return False
        events = await self._lease(session)
        keys = [event.key for event in events]
        name, author, ceiling = session["project"], session["author"], session["ceiling"]
        context = Context(Caller(author, frozenset(["write"]), frozenset([name]), ceiling), name)
        try:
            is_wanted = events and session["switches"].get("observer", True)
            memories = await self._read(context, session["id"], events) if is_wanted else []
        except ChatError as error:
            self._last_failure, self._probe_at = str(error), 0.0
            log.warning("the chat model failed, and its messages wait: %s", error)
            await self._put_off(keys)
            return False

        async def claim(connection: Connection) -> set[int]:
            rows = await connection.fetch(
                """UPDATE events SET model_due_at = NULL
                WHERE key = ANY($1) AND model_due_at IS NOT NULL RETURNING key, text <> ''""",
                keys,
            )
            return {key for key, is_unpurged in rows if is_unpurged}

        await self._recorder.record(context, await Yield.of(memories), claim)
        return bool(events)

    async def _is_present(self) -> bool:
        if self._absence or time.monotonic() >= self._probe_at:
            try:
                await self._model.probe()
            except ChatError as error:
                if not self._absence:
                    log.warning("waiting for the chat model: %s", error)
                self._absence = str(error)
            else:
                self._absence, self._probe_at = None, time.monotonic() + PROBE_SECONDS
        return not self._absence

    async def _next_session(self) -> Row | None:
        rows = await self._database.fetch(
            """SELECT p.name AS project, s.project_id, s.id, s.author, s.ceiling, s.switches FROM (
                SELECT project_id, session_id, min(model_due_at) AS due_at, max(at) AS said_at,
                    max(recorded_at) AS recorded_at
                FROM events WHERE model_due_at <= $1 GROUP BY project_id, session_id
            ) e JOIN sessions s ON s.project_id = e.project_id AND s.id = e.session_id
            JOIN projects p ON p.id = s.project_id
            WHERE s.ended_at >= e.said_at OR e.recorded_at < $2 ORDER BY e.due_at LIMIT 1""",
            self._clock(),
            self._clock() - IDLE,
        )
        return rows[0] if rows else None

    async def _lease(self, session: Row) -> list[Event]:
        rows = await self._database.fetch(
            f"""UPDATE events SET model_due_at = $4::timestamptz + $5 WHERE key = ANY(ARRAY(
                SELECT key FROM events
                WHERE project_id = $1 AND session_id = $2 AND model_due_at <= $4
                ORDER BY at, key LIMIT $3 FOR UPDATE SKIP LOCKED))
            RETURNING {EVENT_COLUMNS}""",
            *(session["project_id"], session["id"], MESSAGES_AT_ONCE, self._clock(), self._term),
        )
        return sorted((Event(**dict(row)) for row in rows), key=lambda e: (e.at, e.key))

    @property
    def _term(self) -> timedelta:
        return timedelta(seconds=self._model.seconds) + LEASE_MARGIN

    async def _put_off(self, keys: list[int]) -> None:
        """By their age, so that the pause doubles and a hard message holds up no other."""
        await self._database.execute(
            """UPDATE events SET model_due_at = $2::timestamptz
                + least(greatest($2 - recorded_at, interval '1 minute'), interval '1 day')
            WHERE key = ANY($1) AND model_due_at IS NOT NULL""",
            keys,
            self._clock(),
        )

    async def _read(self, context: Context, session_id: str, events: list[Event]) -> list[Cited]:
        background = await self._backgrounds.of(context, session_id, events)
        asked = await asyncio.to_thread(
            lambda: questions([c for m in background.read(events) for c in candidates(m)])
        )
        found = []
        for question in asked:
            await self._database.execute(
                """UPDATE events SET model_due_at = $2
                WHERE key = ANY($1) AND model_due_at IS NOT NULL""",
                [event.key for event in events],
                self._clock() + self._term,
            )
            answer = await self._model.ask(INSTRUCTIONS, question.text, question.schema)
            try:
                found += await asyncio.to_thread(question.check, answer)
            except ChatError as error:
                raise ChatError(f"{self._model.name} {error}") from None
            self._last_failure = None
        if not found:
            return []
        # Again, since the user may have stored or forgotten something while the model worked.
        background = await self._backgrounds.of(context, session_id, events)
        known = await asyncio.to_thread(
            Known, [text for _, text in background.stored + background.forgotten]
        )
        memories = []
        for message, finding in found:
            if not known.has(finding.statement):
                known.add(finding.statement)
                memory = inferred_memory(message, finding, self._model.name)
                memories.append(Cited(memory, message.event.key))
        return memories
