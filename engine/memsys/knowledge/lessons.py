"""Lessons: memories of kind learning, filed by domain, agent and type of error."""

import json
import re
from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from memsys.guidance.keeping import Keeper
from memsys.memories.reading import Reader
from memsys.model import fields as f
from memsys.model.access import Context
from memsys.model.arguments import Arguments
from memsys.model.memory import Excerpt, Hit
from memsys.model.requests import Filters, Listing, NewMemory, Recall
from memsys.recall.search import Searcher
from memsys.recall.usage import UsageLog
from memsys.text.secrets import redact
from memsys.text.wording import fingerprint

TAG = "lesson"
WEIGHED = 30
MIN_MATCH = 0.5
SHARE_OF_BEST_MATCH = 0.75


class Filing(Arguments):
    domain: f.Label | None = None
    agent: f.Label | None = None
    error_type: f.Label | None = None
    """Such as ECONNRESET."""

    def labels(self) -> dict[str, str]:
        return self.model_dump(include={"agent", "error_type"}, exclude_none=True)

    def filters(self) -> Filters:
        return Filters(kinds=["learning"], domain=self.domain, metadata=self.labels())


class Learnt(BaseModel):
    id: UUID
    status: Literal["created", "duplicate"]


class Found(BaseModel):
    results: list[Excerpt]
    degraded: list[str] = []
    note: str | None = None


class Lessons:
    def __init__(self, keeper: Keeper, reader: Reader, searcher: Searcher, usage: UsageLog) -> None:
        self._keeper = keeper
        self._reader = reader
        self._searcher = searcher
        self._usage = usage

    async def store(
        self, context: Context, lesson: str, filing: Filing, sensitivity: f.Sensitivity | None
    ) -> Learnt:
        """The same words under other labels are another lesson, so that each label finds it."""
        words = fingerprint(redact(lesson)).hex()
        identity = json.dumps([TAG, words, filing.domain, filing.agent, filing.error_type])
        if filing.error_type and filing.error_type not in lesson:
            lesson = f"{filing.error_type}: {lesson}"
        memory = NewMemory(
            content=lesson,
            kind="learning",
            tags=[TAG],
            domain=filing.domain,
            metadata=filing.labels(),
            sensitivity=sensitivity,
        )
        async with self._keeper.turn(context) as turn:
            id, status = await turn.store(memory, identity)
        return Learnt(id=id, status=status)

    async def search(
        self, context: Context, query: str | None, filing: Filing, limit: int, max_bytes: int
    ) -> Found:
        """With no query, the newest."""
        filters = dict(filing.filters()) | {"limit": limit}
        if query is None:
            page = await self._reader.page(context, Listing(**filters), max_bytes)
            return _found(page.results, [])
        recalled = await self._searcher.recall(context, Recall(query=query, **filters), max_bytes)
        return _found(list(recalled.results), recalled.degraded)

    async def apply(
        self, context: Context, situation: str, filing: Filing, limit: int, max_bytes: int
    ) -> Found:
        """Only what bears on the situation, which may be nothing."""
        filters = dict(filing.filters()) | {"limit": WEIGHED}
        request = Recall(query=situation, explain=True, track_use=False, **filters)
        recalled = await self._searcher.recall(context, request, max_bytes)
        hits = recalled.results
        same_error = [hit for hit in hits if filing.error_type or _is_named(hit, situation)]
        floor = max([MIN_MATCH, *(SHARE_OF_BEST_MATCH * _match(hit) for hit in hits)])
        chosen = (same_error or [hit for hit in hits if _match(hit) >= floor])[:limit]
        if chosen and context.caller.has("write"):
            rows = await self._keeper.database.fetch(
                "SELECT key FROM memories WHERE id = ANY($1)", [hit.id for hit in chosen]
            )
            self._usage.note([row["key"] for row in rows])
        return _found(list(chosen), recalled.degraded)


def _found(lessons: list[Excerpt], degraded: list[str]) -> Found:
    note = None if lessons else "no evidence: no stored lesson matches."
    return Found(results=lessons, degraded=degraded, note=note)


def _match(hit: Hit) -> float:
    """By its text alone: a score also has importance, age and use."""
    assert hit.explain
    return hit.explain["vector"] + hit.explain["lexical"] + hit.explain["exact"]


def _is_named(hit: Hit, situation: str) -> bool:
    """A type that is a plain word, such as "build", is in too many situations to decide."""
    name = hit.metadata.get("error_type")
    if not isinstance(name, str) or (name.isalpha() and name[1:].islower()):
        return False
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", situation))
