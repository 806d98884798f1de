"""Keeps one summary memory for each session."""

import asyncio
from dataclasses import replace

from memsys.activity.events import MESSAGES, TRANSCRIPT, Event
from memsys.activity.log import ActivityLog
from memsys.guidance.keeping import Keeper
from memsys.model.access import Context
from memsys.model.requests import Edit, NewMemory
from memsys.observer.keeping import BY_RULES
from memsys.observer.outline import Outline, outline
from memsys.observer.reading import Backgrounds

MOST_EVENTS = 10_000


class Summariser:
    def __init__(self, keeper: Keeper, activity: ActivityLog, backgrounds: Backgrounds) -> None:
        self._keeper = keeper
        self._activity = activity
        self._backgrounds = backgrounds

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
        async with self._keeper.turn(context) as turn:
            connection, project_id = turn.change.connection, turn.project_id
            row = await connection.fetchrow(
                """SELECT s.summary_id, m.origin = 'inferred' AS is_ours FROM sessions s
                LEFT JOIN memories m ON m.id = s.summary_id AND m.forgotten_at IS NULL
                    AND (m.expires_at IS NULL OR m.expires_at > $3)
                    AND m.sensitivity <= $4::text::sensitivity
                WHERE s.project_id = $1 AND s.id = $2""",
                *(project_id, session_id, turn.change.now, context.caller.ceiling),
            )
            if row is None or (row["summary_id"] and not row["is_ours"]):
                return False
            if id := row["summary_id"]:
                await turn.edit(Edit(id=id, content=new.content, occurred_at=new.occurred_at))
            else:
                id, _ = await turn.store(new)
                await connection.execute(
                    "UPDATE sessions SET summary_id = $3 WHERE project_id = $1 AND id = $2",
                    *(project_id, session_id, id),
                )
            await self._activity.cite_all([(id, key) for key in found.event_keys()], connection)
        return True
