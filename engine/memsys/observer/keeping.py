"""The memories that messages become, and their storing."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from memsys.activity.log import ActivityLog
from memsys.guidance.keeping import Keeper, Turn
from memsys.guidance.proposals import propose_memory
from memsys.memories.drafts import Draft, prepare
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


class Yield(NamedTuple):
    """What some messages give, ready to store."""

    memories: list[Cited]
    drafts: list[Draft[NewMemory]]
    proposed: Sequence[Cited] = ()

    @classmethod
    async def of(cls, memories: list[Cited], proposed: Sequence[Cited] = ()) -> "Yield":
        drafts = await prepare([each.memory for each in memories], is_batch=True)
        return cls(memories, drafts, proposed)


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

    async def record(self, context: Context, made: Yield, claim: Claim) -> None:
        """The mark commits with the memories and outlives them, so each event gives them once."""
        async with self._keeper.turn(context) as turn:
            await self.write(turn, made, await claim(turn.change.connection))

    async def write(self, turn: Turn, made: Yield, claimed: set[int]) -> Counter[str]:
        """Stores what came of the claimed events. Counts created, duplicate and proposed."""
        counts: Counter[str] = Counter()
        if keys := [key for _, key in made.memories if key in claimed]:
            pairs = zip(made.drafts, made.memories, strict=True)
            written = await turn.store_drafts([d for d, (_, key) in pairs if key in claimed])
            ids = [outcome.id for outcome in written.outcomes]
            await self._activity.cite_all(list(zip(ids, keys, strict=True)), turn.change.connection)
            counts.update(outcome.status for outcome in written.outcomes)
        # Last, so that a proposal is tied to its inferred memory, and goes with it.
        for memory, key in made.proposed:
            if key in claimed:
                reason = f"{_REASONS[memory.kind]} on {memory.occurred_at:%Y-%m-%d}."
                counts["proposed"] += bool(await propose_memory(turn, memory, reason, [key]))
        return counts
