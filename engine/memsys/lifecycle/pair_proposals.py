"""The proposals about several memories: to merge them, or to settle their conflict."""

from typing import Any
from uuid import UUID

from memsys.errors import Conflict
from memsys.guidance.keeping import Turn
from memsys.guidance.proposal_kinds import KINDS, ProposalKind
from memsys.lifecycle.pairs import inbox
from memsys.lifecycle.pairs.merging import merge_into_new
from memsys.lifecycle.pairs.superseding import supersede
from memsys.memories import records
from memsys.runs.changes import unlink
from memsys.storage.database import Row


async def _as_proposed(turn: Turn, kind: inbox.Kind, change: dict[str, Any]) -> list[Row]:
    if reason := await inbox.out_of_date(turn.change, kind, change):
        raise Conflict(f"id: the proposal is out of date, because {reason}. Reject it.")
    ids = [*map(UUID, change["ids"])]
    return list((await records.find(turn.change.connection, turn.context, ids, "id")).values())


def _describe_merge(change: dict[str, Any]) -> str:
    ids = change["ids"]
    return (
        f"Merge memories {', '.join(ids)} into a new one with the wording of the first, "
        "and archive them."
    )


async def _merge(turn: Turn, change: dict[str, Any]) -> UUID:
    return await merge_into_new(turn, await _as_proposed(turn, "merge", change))


def _describe_conflict(change: dict[str, Any]) -> str:
    older, newer = change["ids"]
    return f"Supersede memory {older} with the newer {newer}. Rejecting keeps both as true."


async def _supersede(turn: Turn, change: dict[str, Any]) -> UUID:
    older, newer = await _as_proposed(turn, "conflict", change)
    await supersede(turn, [(older, newer)])
    return UUID(change["ids"][1])


async def _keep_both(turn: Turn, digest: bytes) -> None:
    """Without the edge, neither is ranked or shown as outdated by the other."""
    connection = turn.change.connection
    change, keys = (
        await connection.fetch(
            """SELECT change, other_keys FROM proposals
            WHERE digest = $1 AND project_id = $2 AND kind = 'conflict' AND status = 'pending'""",
            digest,
            turn.project_id,
        )
    )[0]
    if not await inbox.out_of_date(turn.change, "conflict", change):
        edges = await connection.fetch(inbox.EDGES_OF_A_PAIR, *keys)
        await unlink(turn, [edge["id"] for edge in edges])


KINDS["merge"] = ProposalKind(_describe_merge, _merge)
KINDS["conflict"] = ProposalKind(_describe_conflict, _supersede, _keep_both)
