"""Turns the messages of a conversation into memories."""

import asyncio
from collections.abc import Set
from dataclasses import dataclass, field
from functools import partial
from uuid import UUID

from memsys.activity.events import Event
from memsys.activity.log import ActivityLog
from memsys.guidance.keeping import Keeper
from memsys.model.access import Context
from memsys.observer.chat_model import ChatModel
from memsys.observer.closing import closes, closings
from memsys.observer.echoes import Known
from memsys.observer.keeping import (
    BY_RULES,
    OPEN_ISSUE,
    Cited,
    Recorder,
    Yield,
    inferred_memory,
    turn_memory,
)
from memsys.observer.reading import MOST_COMPARED, Background, Backgrounds
from memsys.observer.second_reading import SecondReading
from memsys.observer.summary import Summariser
from memsys.observer.turns import turn_text
from memsys.settings import Settings
from memsys.storage.database import Connection

MESSAGES_PER_STORE = 50


@dataclass
class _Harvest:
    turns: list[Cited] = field(default_factory=list)
    inferred: list[Cited] = field(default_factory=list)
    proposed: list[Cited] = field(default_factory=list)


class Observer:
    def __init__(self, keeper: Keeper, activity: ActivityLog, settings: Settings) -> None:
        database, clock = keeper.database, keeper.clock
        self._database = database
        self._activity = activity
        self._clock = clock
        self._backgrounds = Backgrounds(database, activity)
        self.recorder = Recorder(keeper, activity)
        self._summariser = Summariser(keeper, activity, self._backgrounds)
        self.chat_model = ChatModel(settings) if settings.chat_model else None
        self.second_reading: SecondReading | None = None
        if self.chat_model:
            self.second_reading = SecondReading(
                database, self.chat_model, self._backgrounds, self.recorder, clock
            )

    async def read(self, context: Context, session_id: str, wanted: Set[str]) -> None:
        """Reads each new message once. `wanted` names conversation, observer and user-model."""
        context.project_to_write()
        while unread := await self._activity.unread(context, session_id, MESSAGES_PER_STORE):
            made = await self.harvest(context, session_id, unread, wanted)
            await self.recorder.record(context, made, partial(self.claim, unread, wanted))

    async def summarise(self, context: Context, session_id: str) -> str | None:
        """Stores or updates the session's summary, and gives it in one line."""
        return await self._summariser.summarise(context, session_id)

    async def harvest(
        self, context: Context, session_id: str, events: list[Event], wanted: Set[str]
    ) -> Yield:
        """Changes nothing. `claim` and the recorder's `write` follow, in one transaction."""
        background = await self._backgrounds.of(context, session_id, events)
        issues = await self._open_issues(context, events[-1])
        harvest = await asyncio.to_thread(_harvest, background, events, issues)
        memories = harvest.turns if "conversation" in wanted else []
        memories += harvest.inferred if "observer" in wanted else []
        return await Yield.of(memories, harvest.proposed if "user-model" in wanted else [])

    async def claim(
        self, events: list[Event], wanted: Set[str], connection: Connection
    ) -> set[int]:
        """Marks them read, and gives the keys of those that nobody read first."""
        is_for_model = self.second_reading is not None and "observer" in wanted
        rows = await connection.fetch(
            """UPDATE events SET is_unread = false, model_due_at = $2
            WHERE key = ANY($1) AND is_unread RETURNING key""",
            [event.key for event in events],
            self._clock() if is_for_model else None,
        )
        return {key for (key,) in rows}

    async def _open_issues(self, context: Context, last: Event) -> dict[UUID, str]:
        rows = await self._database.fetch(
            """SELECT id, content FROM (SELECT * FROM memories WHERE tags @> $3 OFFSET 0) m
            WHERE project_id = (SELECT id FROM projects WHERE name = $1)
                AND sensitivity <= $2::text::sensitivity AND origin = 'inferred' AND NOT pinned
                AND forgotten_at IS NULL AND valid_to IS NULL AND expires_at IS NULL
                AND occurred_at < $4
            ORDER BY occurred_at DESC LIMIT $5""",
            *(context.project, context.caller.ceiling, [OPEN_ISSUE], last.at, MOST_COMPARED),
        )
        return {id: content for id, content in rows}


def _harvest(background: Background, events: list[Event], issues: dict[UUID, str]) -> _Harvest:
    harvest, stored = _Harvest(), Known(text for _, text in background.stored)
    for message in background.read(events):
        key, reports = message.event.key, closings(message.blocks)
        if text := turn_text(message.blocks, message.speaker):
            turn = turn_memory(message, text)
            turn.supersedes = [id for id, issue in issues.items() if closes(reports, issue)]
            harvest.turns.append(Cited(turn, key))
        harvest.inferred = [
            each
            for each in harvest.inferred
            if not (each.memory.tags == [OPEN_ISSUE] and closes(reports, each.memory.content))
        ]
        findings, known = message.findings(), stored
        if findings and message.speaker == "user":  # who may go back to an earlier choice
            known = Known(text for at, text in background.stored if at > message.event.at)
        for finding in findings:
            if known.has(finding.statement):
                continue
            stored.add(finding.statement)
            memory = inferred_memory(message, finding, BY_RULES)
            harvest.inferred.append(Cited(memory, key))
            # In the same words, so that accepting confirms the inferred memory and adds none.
            if finding.category == "preference":
                harvest.proposed.append(Cited(memory, key))
            elif finding.category == "correction":
                harvest.proposed.append(Cited(memory.model_copy(update={"kind": "feedback"}), key))
    return harvest
