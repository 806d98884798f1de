"""Keeps one summary memory for each session."""

import asyncio
from dataclasses import replace

from memsys.activity.events import MESSAGES, TRANSCRIPT, Event
from memsys.activity.log import ActivityLog
from memsys.clock import Clock
from memsys.memories.drafts import prepare
from memsys.memories.editing import Editor
from memsys.memories.storing import Storer
from memsys.model.access import Context
from memsys.model.requests import Edit, NewMemory
from memsys.observer.keeping import BY_RULES
from memsys.observer.outline import Outline, outline
from memsys.observer.reading import Backgrounds
from memsys.storage.database import Database
from memsys.storage.journal import journalled
from memsys.storage.projects import lock_project

MOST_EVENTS = 10_000


class Summariser:
    def __init__(
        self,
        database: Database,
        activity: ActivityLog,
        backgrounds: Backgrounds,
        storer: Storer,
        editor: Editor,
        clock: Clock,
    ) -> None:
        self._database = database
        self._activity = activity
        self._backgrounds = backgrounds
        self._storer = storer
        self._editor = editor
        self._clock = clock

    async def summarise(self, context: Context, session_id: str) -> str | None:
        """None if nothing happened, or if the user has forgotten the session's summary."""
        context.project_to_write()
        events = await self._activity.read(context, session_id, TRANSCRIPT, limit=MOST_EVENTS)
        if not events:
            return None
        messages = [event for event in events if event.kind in MESSAGES]
        background = await self._backgrounds.of(context, session_id, messages or events)
        background = replace(background, events=events)
        found = await asyncio.to_thread(lambda: outline(background.read(messages), events))
        if found.text() and await self._keep(context, session_id, found, events[-1]):
            return found.line()
        return None

    async def _keep(self, context: Context, session_id: str, found: Outline, last: Event) -> bool:
        new = NewMemory(
            content=found.text(),
            kind="conversation",
            tags=["session-summary"],
            metadata={"extractor": BY_RULES},
            session_id=session_id,
            occurred_at=last.at,
            source=f"session:{session_id}",
            origin="inferred",
        )
        drafts, written, edited = await prepare([new], is_batch=False), None, None
        async with journalled(self._database, context, self._clock) as change:
            connection = change.connection
            project_id = await lock_project(connection, context.project)
            row = await connection.fetchrow(
                """SELECT s.summary_id, m.origin = 'inferred' AS is_ours FROM sessions s
                LEFT JOIN memories m ON m.id = s.summary_id AND m.forgotten_at IS NULL
                    AND (m.expires_at IS NULL OR m.expires_at > $3)
                    AND m.sensitivity <= $4::text::sensitivity
                WHERE s.project_id = $1 AND s.id = $2""",
                *(project_id, session_id, change.now, context.caller.ceiling),
            )
            if row is None or (row["summary_id"] and not row["is_ours"]):
                return False
            if id := row["summary_id"]:
                edit = Edit(id=id, content=new.content, occurred_at=new.occurred_at)
                edited = await self._editor.write(change, context, await prepare([edit], False))
            else:
                written = await self._storer.write(change, context, drafts)
                id = written.outcomes[0].id
                await connection.execute(
                    "UPDATE sessions SET summary_id = $3 WHERE project_id = $1 AND id = $2",
                    *(project_id, session_id, id),
                )
            await self._activity.cite_all([(id, key) for key in found.event_keys()], connection)
        if written:
            await self._storer.index(context.caller, written)
        if edited:
            await self._editor.index(edited)
        return True
