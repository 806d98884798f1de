"""Reads proposals, with the memories that a person needs to see to decide them."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from memsys.errors import NotFound
from memsys.guidance.proposal_kinds import KINDS
from memsys.guidance.shelves import Shelves
from memsys.model.fields import Kind, Sensitivity
from memsys.storage.database import Parameters, Row

MEMORIES_LISTED = 5
SHOWN_CHARACTERS = 1000
SHOWN_OF_A_BATCH = 200

Status = Literal["pending", "accepted", "rejected", "withdrawn"]

COLUMNS = """p.id, p.project_id, p.kind, p.digest, p.status, p.change, p.reason, p.evidence,
    p.sensitivity, p.author, p.created_at, p.decided_by, p.decided_at, p.run_id,
    p.memory_key, p.other_keys, (SELECT name FROM projects WHERE id = p.project_id) AS project,
    (SELECT id FROM memories WHERE key = p.memory_key) AS memory_id"""


class Concerned(BaseModel):
    """A memory as it is now."""

    id: UUID
    content: str
    truncated: bool = False
    kind: Kind
    importance: int
    occurred_at: datetime
    last_used_at: datetime | None = None


class Proposal(BaseModel):
    id: UUID
    project: str
    kind: str
    status: Status
    summary: str
    """What accepting does."""
    reason: str
    evidence: list[str]
    """Such as event:17."""
    sensitivity: Sensitivity = "internal"
    author: str
    created_at: datetime
    decided_by: str | None = None
    decided_at: datetime | None = None
    memory_id: UUID | None = None
    """The memory that accepting confirms, or made."""
    memories: list[Concerned] = []
    """Those that it is about, from list and show."""
    more_memories: int = 0
    """How many more show gives."""
    changed: int | None = None
    """How many memories of a batch this accept or undo changed."""

    @classmethod
    def of(cls, row: Row) -> "Proposal":
        return cls(**dict(row), summary=KINDS[row["kind"]].describe(row["change"]))


class Inbox(BaseModel):
    proposals: list[Proposal]
    pending: int


async def page(shelves: Shelves, status: Status, limit: int, offset: int) -> Inbox:
    bind = Parameters()
    rows = await shelves.connection.fetch(
        f"""SELECT {COLUMNS} FROM proposals p
        WHERE p.status = {bind(status, "text")} AND {visible(shelves, bind)}
        ORDER BY p.created_at DESC, p.id LIMIT {bind(limit, "int")} OFFSET {bind(offset, "int")}""",
        *bind.values,
    )
    proposals = [await shown(shelves, row, MEMORIES_LISTED) for row in rows]
    return Inbox(proposals=proposals, pending=await count_pending(shelves))


async def find(shelves: Shelves, id: UUID) -> Row:
    bind = Parameters()
    row = await shelves.connection.fetchrow(
        f"""SELECT {COLUMNS} FROM (SELECT * FROM proposals WHERE id = {bind(id, "uuid")} OFFSET 0) p
        WHERE {visible(shelves, bind)}""",
        *bind.values,
    )
    if row is None:
        raise NotFound(f"id: this project has no proposal {id}. Find it with list.")
    return row


async def shown(shelves: Shelves, row: Row, most: int | None) -> Proposal:
    proposal = Proposal.of(row)
    own = None if row["kind"] == "memory" else row["memory_key"]  # that summary has the text
    keys = list(dict.fromkeys(filter(None, [own, *row["other_keys"]])))
    length = SHOWN_OF_A_BATCH if KINDS[row["kind"]].is_batch else SHOWN_CHARACTERS
    memories = await shelves.connection.fetch(
        f"""SELECT id, kind, importance, occurred_at, last_used_at, count(*) OVER () AS total,
            left(content, {length}) AS content, substr(content, {length + 1}, 1) <> '' AS truncated
        FROM unnest($1::bigint[]) WITH ORDINALITY given (wanted, place),
            LATERAL (SELECT * FROM memories WHERE key = given.wanted OFFSET 0) m
        WHERE forgotten_at IS NULL AND sensitivity <= $2::text::sensitivity
        ORDER BY place LIMIT $3::int""",
        keys,
        shelves.selection.ceiling,
        most,
    )
    proposal.memories = [Concerned(**dict(memory)) for memory in memories]
    proposal.more_memories = memories[0]["total"] - len(memories) if memories else 0
    return proposal


async def count_pending(shelves: Shelves) -> int:
    bind = Parameters()
    count: int = await shelves.connection.fetchval(
        f"SELECT count(*) FROM proposals p WHERE p.status = 'pending' AND {visible(shelves, bind)}",
        *bind.values,
    )
    return count


def visible(shelves: Shelves, bind: Parameters) -> str:
    """A condition on `p`. Unless it is a batch, it is hidden while any memory that it is about is.

    One of a kind that only a later release knows is hidden too.
    """
    selection, batches = shelves.selection, [name for name in KINDS if KINDS[name].is_batch]
    ceiling = f"{bind(selection.ceiling, 'text')}::sensitivity"
    return f"""p.project_id = ANY({bind(list(selection.project_names), "int[]")})
        AND p.kind = ANY({bind(list(KINDS), "text[]")})
        AND p.change IS NOT NULL AND p.sensitivity <= {ceiling}
        AND (p.kind = ANY({bind(batches, "text[]")}) OR NOT EXISTS (
            SELECT FROM memories WHERE key = ANY(p.other_keys || p.memory_key)
                AND (forgotten_at IS NOT NULL OR sensitivity > {ceiling}) OFFSET 0))"""
