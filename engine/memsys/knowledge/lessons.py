"""Lessons: memories of kind learning, filed by domain, agent and type of error."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel

from memsys.guidance.keeping import Keeper
from memsys.knowledge.use import note_use
from memsys.memories.reading import Reader
from memsys.model import fields as f
from memsys.model.access import Context
from memsys.model.arguments import Arguments
from memsys.model.memory import Excerpt, Hit
from memsys.model.requests import Filters, Listing, NewMemory, Recall
from memsys.recall.relevance import Relevance
from memsys.recall.search import Searcher
from memsys.recall.usage import UsageLog
from memsys.text.secrets import redact
from memsys.text.wording import fingerprint

TAG = "lesson"
WEIGHED = 30


class Filing(Arguments):
    domain: f.Label | None = None
    agent: f.Label | None = None
    error_type: f.Label | None = None
    """Such as ECONNRESET."""

    def labels(self) -> dict[str, str]:
        return self.model_dump(include={"agent", "error_type"}, exclude_none=True)

    def filters(self, limit: int) -> dict[str, Any]:
        return {
            "kinds": ["learning"],
            "domain": self.domain,
            "metadata": self.labels(),
            "limit": limit,
        }

    def shelf(self) -> Filters:
        return Filters(domain=self.domain, metadata={"agent": self.agent} if self.agent else {})

    def rules_out(self, lesson: Hit) -> bool:
        """One with no type of error may bear on any."""
        its = lesson.metadata.get("error_type", self.error_type)
        return self.error_type is not None and its != self.error_type


class Learnt(BaseModel):
    id: UUID
    status: Literal["created", "duplicate"]


class Found(BaseModel):
    results: list[Excerpt]
    degraded: list[str] = []
    note: str | None = None


@dataclass(frozen=True)
class Lessons:
    keeper: Keeper
    reader: Reader
    searcher: Searcher
    relevance: Relevance
    usage: UsageLog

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
        async with self.keeper.turn(context) as turn:
            id, status = await turn.store(memory, identity)
        return Learnt(id=id, status=status)

    async def search(
        self, context: Context, query: str | None, filing: Filing, limit: int, max_bytes: int
    ) -> Found:
        """With no query, the newest."""
        filters = filing.filters(limit)
        if query is None:
            page = await self.reader.page(context, Listing(**filters), max_bytes)
            return _found(page.results, [])
        recalled = await self.searcher.recall(context, Recall(query=query, **filters), max_bytes)
        return _found(list(recalled.results), recalled.degraded)

    async def apply(
        self, context: Context, situation: str, filing: Filing, limit: int, max_bytes: int
    ) -> Found:
        """Only what bears on the situation, which may be nothing."""
        filters = filing.filters(max(limit, WEIGHED))
        request = Recall(query=situation, track_use=False, **filters)
        recalled = await self.searcher.recall(context, request, max_bytes)
        chosen = [h for h in recalled.results if filing.error_type or _is_named(h, situation)][
            :limit
        ]
        if not chosen:
            # Recall always has a best hit. The bar for showing a memory unasked often has none.
            found = await self.relevance.find(
                context,
                situation,
                limit=limit,
                kinds=["learning"],
                within=filing.shelf(),
                skip=filing.rules_out,
            )
            chosen = [await self._whole(context, hit, max_bytes) for hit in found]
        await note_use(self.keeper.database, self.usage, context, [hit.id for hit in chosen])
        return _found(list(chosen), recalled.degraded)

    async def _whole(self, context: Context, hit: Hit, max_bytes: int) -> Hit:
        if hit.truncated:
            content = (await self.reader.get(context, hit.id)).content
            if len(content.encode()) <= max_bytes:
                hit.content, hit.truncated = content, False
        return hit


def _found(lessons: list[Excerpt], degraded: list[str]) -> Found:
    note = None if lessons else "no evidence: no stored lesson matches."
    return Found(results=lessons, degraded=degraded, note=note)


def _is_named(hit: Hit, situation: str) -> bool:
    """A type that is a plain word, such as "build", is in too many situations to decide."""
    name = hit.metadata.get("error_type")
    if not isinstance(name, str) or (name.isalpha() and name[1:].islower()):
        return False
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", situation))
