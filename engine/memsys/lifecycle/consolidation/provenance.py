"""What a memory was made of, down to the events, and whether those sources still read the same."""

from datetime import datetime
from uuid import UUID

from pydantic import BaseModel

from memsys.errors import InvalidArgument
from memsys.graph.edges import EdgeWriter
from memsys.graph.lineage import TO_SOURCES, Descent, follow
from memsys.graph.views import Views
from memsys.lifecycle.consolidation.deriving import HASH
from memsys.memories import records
from memsys.model.access import Context
from memsys.model.fields import Origin
from memsys.model.graph import NewEdge
from memsys.storage.database import Database

EVENTS_SHOWN = 20
OPENING_CHARACTERS = 300


class SourceEvent(BaseModel):
    id: str
    kind: str
    at: datetime
    session_id: str | None
    text: str
    """Its opening."""


class Ancestor(BaseModel):
    id: UUID
    depth: int
    content: str
    """Its opening."""
    hash: str
    author: str
    source: str | None
    origin: Origin
    created_at: datetime
    events: list[SourceEvent]
    """The first 20 that it was made of, while the log keeps them."""


class Derivation(BaseModel):
    from_id: UUID
    to_id: UUID
    hash: str | None
    """Of the source, as it was then."""
    changed: bool | None
    """Null if no hash was recorded."""


class Provenance(BaseModel):
    memory: Ancestor
    sources: list[Ancestor]
    """The nearest first."""
    derivations: list[Derivation]
    truncated: bool = False
    degraded: list[str] = []


async def record(
    database: Database, edges: EdgeWriter, context: Context, id: UUID, source_ids: list[UUID]
) -> None:
    if id in source_ids:
        raise InvalidArgument("source_ids: has the memory itself. Leave it out.")
    async with database.connection() as connection:
        await records.find(connection, context, [id], "id")
        await records.find(connection, context, source_ids, "source_ids")
        rows = await connection.fetch(
            f"SELECT id, {HASH} FROM memories m WHERE id = ANY($1) ORDER BY key", source_ids
        )
    new = [NewEdge(from_id=id, to_id=to, relation="derived_from", reason=sha) for to, sha in rows]
    await edges.change(context, new, [])


async def trace(views: Views, context: Context, walk: Descent) -> Provenance:
    async with views.present(context) as view:
        found = await follow(view, walk, TO_SOURCES)
        depths = {walk.id: 0} | {node.id: node.depth for node in found.nodes}
        rows = await view.connection.fetch(
            f"""SELECT m.id, left(m.content, {OPENING_CHARACTERS}) AS content, {HASH} AS hash,
                m.author, m.source, m.origin, m.created_at, ARRAY(
                    SELECT jsonb_build_object('id', e.id, 'kind', e.kind, 'at', e.at,
                        'session_id', e.session_id, 'text', left(e.text, {OPENING_CHARACTERS}))
                    FROM memory_sources s,
                        LATERAL (SELECT * FROM events WHERE key = s.event_key OFFSET 0) e
                    WHERE s.memory_key = m.key AND e.sensitivity <= $2::text::sensitivity
                    ORDER BY e.at, e.key LIMIT {EVENTS_SHOWN}) AS events
            FROM memories m WHERE m.id = ANY($1)""",
            *(list(depths), context.caller.ceiling),
        )
        known = {row["id"]: Ancestor(**dict(row), depth=depths[row["id"]]) for row in rows}
        if walk.id not in known:  # purged meanwhile
            await view.key(walk.id, "id")
    derivations = []
    for edge in found.edges:
        if source := known.get(edge.to_id):
            was = edge.reason if (edge.reason or "").startswith("sha256:") else None
            changed = was != source.hash if was else None
            derivations.append(
                Derivation(from_id=edge.from_id, to_id=edge.to_id, hash=was, changed=changed)
            )
    return Provenance(
        memory=known[walk.id],
        sources=[known[node.id] for node in found.nodes if node.id in known],
        derivations=derivations,
        truncated=found.truncated,
        degraded=found.degraded,
    )
