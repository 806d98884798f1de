"""The memories that messages become, and their storing."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from memsys.activity.log import ActivityLog
from memsys.guidance.keeping import Keeper
from memsys.guidance.proposals import propose_memory
from memsys.memories.drafts import prepare
from memsys.model.access import Context
from memsys.model.fields import Kind
from memsys.model.requests import NewMemory
from memsys.observer.categories import Category
from memsys.observer.extraction import Finding
from memsys.observer.reading import Message
from memsys.storage.database import Connection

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
_REASONS: dict[str | None, str] = {
    "preference": "You stated this preference",
    "feedback": "You corrected the assistant",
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
    def __init__(self, keeper: Keeper, activity: ActivityLog) -> None:
        self._keeper = keeper
        self._activity = activity

    async def record(
        self, context: Context, memories: list[Cited], claim: Claim, proposed: Sequence[Cited] = ()
    ) -> None:
        """The mark commits with the memories and outlives them, so each event gives them once."""
        drafts = await prepare([each.memory for each in memories], is_batch=True)
        async with self._keeper.turn(context) as turn:
            connection = turn.change.connection
            claimed = await claim(connection)
            if keys := [key for _, key in memories if key in claimed]:
                mine = [d for d, (_, key) in zip(drafts, memories, strict=True) if key in claimed]
                ids = [outcome.id for outcome in (await turn.store_drafts(mine)).outcomes]
                await self._activity.cite_all(list(zip(ids, keys, strict=True)), connection)
            # Last, so that a proposal is tied to its inferred memory, and goes with it.
            for memory, key in proposed:
                if key in claimed:
                    reason = f"{_REASONS[memory.kind]} on {memory.occurred_at:%Y-%m-%d}."
                    await propose_memory(turn, memory, reason, [key])
