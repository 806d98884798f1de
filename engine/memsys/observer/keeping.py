"""The memories that messages become, and their storing."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from memsys.activity.log import ActivityLog
from memsys.clock import Clock
from memsys.memories.drafts import prepare
from memsys.memories.storing import Storer
from memsys.model.access import Context
from memsys.model.fields import Kind
from memsys.model.requests import NewMemory
from memsys.observer.categories import Category
from memsys.observer.extraction import Finding
from memsys.observer.reading import Message
from memsys.storage.database import Connection, Database
from memsys.storage.journal import journalled
from memsys.storage.projects import lock_project

BY_RULES = "extractive"
OPEN_ISSUE = "open-issue"
TURN_IMPORTANCE = 2
ISSUE_HALF_LIFE_DAYS = 14.0

Claim = Callable[[Connection], Awaitable[set[int]]]
"""Marks events as dealt with, and gives the keys of those that were not yet."""

_KINDS: dict[Category, Kind] = {
    "decision": "decision",
    "preference": "preference",
    "correction": "preference",  # feedback is never pruned, so only a person makes it that
    "fact": "fact",
    "issue": "fact",
    "procedure": "procedure",
}


class Cited(NamedTuple):
    memory: NewMemory
    event_key: int


def turn_memory(message: Message, text: str) -> NewMemory:
    return NewMemory(
        content=text,
        kind="conversation",
        tags=["turn"],
        importance=TURN_IMPORTANCE,
        metadata={"speaker": message.speaker},
        session_id=message.event.session_id,
        occurred_at=message.event.at,
        source=f"conversation:{message.speaker}",
    )


def inferred_memory(message: Message, finding: Finding, extractor: str) -> NewMemory:
    is_issue = finding.category == "issue"
    return NewMemory(
        content=finding.statement,
        kind=_KINDS[finding.category],
        tags=[OPEN_ISSUE] if is_issue else [],
        half_life_days=ISSUE_HALF_LIFE_DAYS if is_issue else None,
        metadata={"speaker": message.speaker, "quote": finding.quote, "extractor": extractor},
        session_id=message.event.session_id,
        occurred_at=message.event.at,
        source=f"conversation:{message.speaker}",
        origin="inferred",
    )


class Recorder:
    def __init__(
        self, database: Database, storer: Storer, activity: ActivityLog, clock: Clock
    ) -> None:
        self._database = database
        self._storer = storer
        self._activity = activity
        self._clock = clock

    async def record(self, context: Context, memories: list[Cited], claim: Claim) -> set[int]:
        """The mark commits with the memories and outlives them, so each event gives them once."""
        drafts = await prepare([each.memory for each in memories], is_batch=True)
        async with journalled(self._database, context, self._clock) as change:
            await lock_project(change.connection, context.project_to_write())
            claimed = await claim(change.connection)
            keys = [key for _, key in memories if key in claimed]
            if not keys:
                return claimed
            mine = [d for d, (_, key) in zip(drafts, memories, strict=True) if key in claimed]
            written = await self._storer.write(change, context, mine)
            ids = [outcome.id for outcome in written.outcomes]
            await self._activity.cite_all(list(zip(ids, keys, strict=True)), change.connection)
        await self._storer.index(context.caller, written)
        return claimed
