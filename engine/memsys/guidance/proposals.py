"""Proposes changes to a person. `inbox` reads them, and `deciding` accepts, rejects and undoes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from memsys.guidance import inbox
from memsys.guidance.inbox import COLUMNS, Inbox, Proposal, Status, count_pending, visible
from memsys.guidance.keeping import Keeper, Turn
from memsys.guidance.proposal_kinds import find_twins
from memsys.guidance.shelves import Shelves
from memsys.memories import records
from memsys.memories.drafts import default_sensitivity, prepare
from memsys.model.access import Context
from memsys.model.fields import Sensitivity
from memsys.model.requests import NewMemory
from memsys.text.cleaning import storable
from memsys.text.secrets import redact

__all__ = ["COLUMNS", "Inbox", "Proposal", "Status", "count_pending", "visible"]

MAX_REASON_CHARACTERS = 1000
REJECTED_TEXT_LASTS = timedelta(days=30)
ERASE_SECONDS = 3600.0
EVENT = "event:"


@dataclass(frozen=True)
class NewProposal:
    kind: str
    digest: bytes
    """The same for every proposal of the same change."""
    change: dict[str, Any]
    """Already redacted."""
    reason: str
    evidence: list[str]
    sensitivity: Sensitivity
    memory_id: UUID | None
    """The memory that has its text. A purge of that deletes the proposal."""
    other_keys: list[int]
    """Of further memories that it would change."""


class Proposals:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper

    async def propose_memory(
        self, context: Context, memory: NewMemory, reason: str, evidence: Sequence[int]
    ) -> Proposal | None:
        async with self._keeper.turn(context) as turn:
            return await propose_memory(turn, memory, reason, evidence)

    async def inbox(
        self, context: Context, status: Status = "pending", limit: int = 20, offset: int = 0
    ) -> Inbox:
        """Of the project and global, newest first."""
        async with self._keeper.database.connection() as connection:
            shelves = await Shelves.of(connection, context, self._keeper.clock())
            return await inbox.page(shelves, status, limit, offset)

    async def show(self, context: Context, id: UUID) -> Proposal:
        """With every memory that it is about."""
        async with self._keeper.database.connection() as connection:
            shelves = await Shelves.of(connection, context, self._keeper.clock())
            return await inbox.shown(shelves, await inbox.find(shelves, id), most=None)

    async def pending(self, context: Context) -> int:
        async with self._keeper.database.connection() as connection:
            return await count_pending(await Shelves.of(connection, context, self._keeper.clock()))

    async def erase_rejected(self) -> None:
        """Their digests and evidence stay, so that they are still not raised again."""
        await self._keeper.database.execute(
            """WITH dropped AS (
                DELETE FROM proposals WHERE status = 'withdrawn' AND decided_at < $1)
            UPDATE proposals SET change = NULL, reason = ''
            WHERE status = 'rejected' AND change IS NOT NULL AND decided_at < $1""",
            self._keeper.clock() - REJECTED_TEXT_LASTS,
        )


async def propose_memory(
    turn: Turn, memory: NewMemory, reason: str, evidence: Sequence[int], source: UUID | None = None
) -> Proposal | None:
    """None if it waits already, was decided on the same event keys, or is stored.

    One that was only inferred does not count as stored: accepting confirms it. `source` is a memory
    that the words were taken from.
    """
    context, connection = turn.context, turn.change.connection
    (draft,) = await prepare([memory], is_batch=False)
    context.caller.require_clearance(memory.sensitivity)
    digest, content = draft.given["fingerprint"], draft.given["content"]
    sensitivity = memory.sensitivity or default_sensitivity(content, context.caller)
    clean = {name: value for name, value in draft.given.items() if name != "fingerprint"}
    change = memory.model_copy(update=clean | {"sensitivity": sensitivity}).model_dump(
        mode="json", exclude_defaults=True, exclude={"idempotency_key", "origin"}
    )
    twins = await find_twins(turn, digest)
    if any(twin.origin != "inferred" for twin in twins):
        return None
    guess = next((twin.id for twin in twins if twin.project == context.project), source)
    replaced = await records.find(connection, context, memory.supersedes, "supersedes")
    keys = [row["key"] for row in replaced.values()]
    cited = [f"{EVENT}{key}" for key in evidence]
    new = NewProposal("memory", digest, change, reason, cited, sensitivity, guess, keys)
    return await propose(turn, new)


async def propose(turn: Turn, new: NewProposal) -> Proposal | None:
    """None if the same change waits already, or was decided on the same evidence."""
    connection = turn.change.connection
    earlier = await connection.fetch(
        """SELECT id, status, evidence FROM proposals
        WHERE digest = $1 AND project_id = $2 AND kind = $3 AND status <> 'withdrawn'""",
        new.digest,
        turn.project_id,
        new.kind,
    )
    if waiting := next((row for row in earlier if row["status"] == "pending"), None):
        # A rejection then covers this evidence too.
        evidence = list(dict.fromkeys(waiting["evidence"] + new.evidence))
        await connection.execute(
            "UPDATE proposals SET evidence = $2 WHERE id = $1", waiting["id"], evidence
        )
        return None
    if earlier and set(new.evidence) <= {each for row in earlier for each in row["evidence"]}:
        return None
    (row,) = await connection.fetch(
        f"""INSERT INTO proposals AS p (id, project_id, kind, digest, change, reason, evidence,
            sensitivity, other_keys, author, created_at, memory_key)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11,
            (SELECT key FROM memories WHERE id = $12))
        RETURNING {COLUMNS}""",
        uuid4(),
        turn.project_id,
        new.kind,
        new.digest,
        new.change,
        redact(storable(new.reason))[:MAX_REASON_CHARACTERS],
        new.evidence,
        new.sensitivity,
        new.other_keys,
        turn.change.actor,
        turn.change.now,
        new.memory_id,
    )
    turn.change.record("propose", turn.project_id, row["id"], kind=new.kind)
    return Proposal.of(row)


async def withdraw(turn: Turn, ids: Sequence[UUID]) -> int:
    """Takes waiting proposals out of the inbox. Unlike rejected ones, they may come back."""
    rows = await turn.change.connection.fetch(
        """UPDATE proposals SET status = 'withdrawn', decided_by = $2, decided_at = $3
        WHERE id = ANY($1) AND status = 'pending' RETURNING id""",
        list(ids),
        turn.change.actor,
        turn.change.now,
    )
    for row in rows:
        turn.change.record("withdraw", turn.project_id, row["id"])
    return len(rows)
