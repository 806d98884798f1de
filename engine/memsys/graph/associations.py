"""Links a memory to others on its subject. Each edge says what the two share."""

from memsys.graph.edges import EdgeWriter
from memsys.model.access import Context
from memsys.model.graph import NewEdge
from memsys.model.memory import Hit, Memory
from memsys.model.requests import Recall
from memsys.recall.search import Searcher
from memsys.storage.database import Database
from memsys.text.terms import document_terms

MAX_LINKS = 3
MIN_COSINE = 0.45
MIN_SHARED_WORDS = 2
NAMED_WORDS = 5
TEXT_CHARACTERS = 2000
KINDS = (
    "fact", "preference", "procedure", "reference", "reflection", "decision", "feedback",
    "learning", "contact",
)  # fmt: skip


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
    cosine = (hit.explain or {})["vector"]
    theirs = {term.text for term in document_terms(hit.content[:TEXT_CHARACTERS])}
    shared = {
        t.text: t for t in document_terms(memory.content[:TEXT_CHARACTERS]) if t.text in theirs
    }
    words = sorted(shared.values(), key=lambda term: (not term.is_identifier, -len(term.text)))
    if files := [file for file in memory.files if file in hit.files]:
        reason = f"both are about {files[0][:200]}"
    elif words and words[0].is_identifier:
        reason = f"both name {words[0].spelling}"
    elif cosine >= MIN_COSINE and len(words) >= MIN_SHARED_WORDS:
        named = ", ".join(term.spelling for term in words[:NAMED_WORDS])
        reason = f"close in meaning ({cosine:.2f}), and both say: {named}"
    else:
        return None
    return NewEdge(
        from_id=memory.id, to_id=hit.id, weight=round(max(cosine, 0.1), 3), reason=reason
    )
