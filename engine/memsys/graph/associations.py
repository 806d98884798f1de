"""Links a memory to others on its subject. Each edge says what the two share."""

from collections.abc import Mapping, Set
from datetime import datetime, timedelta
from typing import NamedTuple

from memsys.graph.edges import EdgeWriter
from memsys.model.access import Context
from memsys.model.graph import NewEdge
from memsys.model.memory import Hit, Memory
from memsys.model.requests import Recall
from memsys.recall.search import Searcher
from memsys.storage.database import Database
from memsys.text.terms import Term, document_terms, term_key

MAX_LINKS = 3
MIN_COSINE = 0.45
COSINE_WITHOUT_WORDS = 0.75
MIN_SHARED_WORDS = 2
NAMED_WORDS = 5
TEXT_CHARACTERS = 2000
CLOSE_IN_TIME = timedelta(minutes=30)
KINDS = (
    "fact", "preference", "procedure", "reference", "reflection", "decision", "feedback",
    "learning", "contact",
)  # fmt: skip


class Traits(NamedTuple):
    terms: Set[int]
    files: list[str]
    at: datetime
    words: Mapping[int, Term]
    """The terms spelt out. Of two memories compared, only the first needs them."""

    @classmethod
    def of(cls, content: str, files: list[str], at: datetime) -> "Traits":
        words = {term_key(term.text): term for term in document_terms(content[:TEXT_CHARACTERS])}
        return cls(words.keys(), files, at, words)


class Affinity(NamedTuple):
    similarity: float
    files: list[str]
    words: list[Term]
    """Identifiers first."""
    apart: timedelta

    @property
    def strength(self) -> float:
        return round(min(max(self.similarity, 0.1), 1.0), 3)

    def in_words(self) -> str:
        if self.files:
            return f"both are about {self.files[0][:200]}"
        if self.words and self.words[0].is_identifier:
            return f"both name {self.words[0].spelling}"
        named = ", ".join(term.spelling for term in self.words[:NAMED_WORDS])
        return f"close in meaning ({self.similarity:.2f})" + (named and f", and both say: {named}")

    def in_figures(self) -> str:
        parts = [f"similarity {self.similarity:.2f}", f"shared concepts {len(self.words)}"]
        if self.files:
            parts.append(f"shared files {len(self.files)}")
        if self.apart <= CLOSE_IN_TIME:
            parts.append(f"close in time ({self.apart // timedelta(minutes=1)} min)")
        return ", ".join(parts)


def affinity(one: Traits, other: Traits, similarity: float) -> Affinity | None:
    """None if they share too little for an edge. Two from the same moment need a word less."""
    words = [term for key, term in one.words.items() if key in other.terms]
    files = [file for file in one.files if file in other.files]
    apart = abs(one.at - other.at)
    has_words = len(words) >= MIN_SHARED_WORDS - (apart <= CLOSE_IN_TIME)
    is_alike = similarity >= (MIN_COSINE if has_words else COSINE_WITHOUT_WORDS)
    if not (files or is_alike or any(term.is_identifier for term in words)):
        return None
    words.sort(key=lambda term: (not term.is_identifier, -len(term.text)))
    return Affinity(similarity, files, words, apart)


class Associator:
    def __init__(self, database: Database, searcher: Searcher, edges: EdgeWriter) -> None:
        self._database = database
        self._searcher = searcher
        self._edges = edges

    async def link(self, context: Context, memory: Memory) -> None:
        """A pair that has an edge, or had one that someone removed, is left alone."""
        wanted = {"query": memory.content[:TEXT_CHARACTERS], "kinds": KINDS}
        request = Recall.parse(wanted | {"explain": True, "track_use": False})
        hits = (await self._searcher.recall(context, request)).results
        edges = [e for hit in hits if hit.id != memory.id and (e := _edge(memory, hit))][:MAX_LINKS]
        rows = await self._database.fetch(
            """SELECT other.id FROM memories m, LATERAL (
                SELECT to_key AS key FROM edges WHERE from_key = m.key AND NOT suggested
                UNION ALL SELECT from_key FROM edges WHERE to_key = m.key AND NOT suggested
            ) e JOIN memories other ON other.key = e.key WHERE m.id = $1""",
            memory.id,
        )
        linked = {row["id"] for row in rows}
        if edges := [edge for edge in edges if edge.to_id not in linked]:
            await self._edges.change(context, edges, [])


def _edge(memory: Memory, hit: Hit) -> NewEdge | None:
    mine, theirs = (Traits.of(each.content, each.files, each.occurred_at) for each in (memory, hit))
    if not (found := affinity(mine, theirs, (hit.explain or {})["vector"])):
        return None
    return NewEdge(from_id=memory.id, to_id=hit.id, weight=found.strength, reason=found.in_words())
