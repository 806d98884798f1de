"""Takes back what one journalled run did to memories and edges, from the journal and versions."""

from uuid import UUID

from memsys.errors import Conflict
from memsys.guidance.keeping import Turn
from memsys.memories import records
from memsys.storage.columns import VERSIONED
from memsys.storage.database import Row

_ATTRIBUTES = [
    name
    for name in VERSIONED
    if name not in ("version", "revision", "updated_at", "author", "content")
]
UNDONE = "undone"
"""The action that marks one entry as taken back. With it, a stopped undo resumes."""
WAS_UNDONE = f"""EXISTS (
    SELECT FROM journal mark WHERE mark.subject = {{0}}.subject AND mark.action = '{UNDONE}'
        AND (mark.detail->>'entry')::bigint = {{0}}.id OFFSET 0)"""
"""A condition on the journal's entry whose alias is filled in."""
# A repeat, a change that was undone, and a job's bookkeeping are no reason to refuse.
_STANDS_IN_THE_WAY = f"""later.action NOT IN ('reinforce', 'undo', '{UNDONE}')
    AND NOT coalesce(starts_with(later.actor, 'workflow:') AND later.detail->'before' <> '{{}}'
        AND (later.detail->'before') - '{{tier,lifecycle,refreshed_at}}'::text[] = '{{}}', false)
    AND NOT {WAS_UNDONE.format("later")}"""


async def revert(turn: Turn, run_id: UUID, skips_changed: bool = False) -> int:
    """What the run stored is forgotten. Returns how many memories were put back."""
    entries = await turn.change.connection.fetch(
        f"""SELECT j.id, j.action, j.subject, j.detail, EXISTS (
            SELECT FROM (SELECT * FROM journal WHERE subject = j.subject OFFSET 0) later
            WHERE later.id > j.id AND later.run_id <> j.run_id AND {_STANDS_IN_THE_WAY}
        ) AS was_changed_since
        FROM journal j WHERE run_id = $1 AND (action IN ('link', 'unlink')
            OR EXISTS (SELECT FROM memories WHERE id = j.subject OFFSET 0))
        ORDER BY id DESC""",
        run_id,
    )
    memories = set()
    for entry in entries:
        id, edge_reversal = entry["subject"], _EDGE_REVERSALS.get(entry["action"])
        if entry["was_changed_since"]:
            if edge_reversal or skips_changed:
                continue
            raise Conflict(
                f"id: memory {id} has changed since, and undoing would lose that. "
                "Use memory_update or memory_forget on it."
            )
        await (edge_reversal or _put_back)(turn, entry)
        turn.change.record(UNDONE, turn.project_id, id, entry=entry["id"])
        if not edge_reversal:
            memories.add(id)
    return len(memories)


async def _put_back(turn: Turn, entry: Row) -> None:
    change, id = turn.change, entry["subject"]
    row = (await records.find_to_change(change, turn.context, [id], "id"))[id]
    if entry["action"] == "store":
        await records.rewrite(change, row, "undo", {"forgotten_at": change.now})
        return
    await records.rewrite(change, row, "undo", await as_it_was(turn, row, entry))
    if entry["action"] == "supersede":
        await records.unlink_successors(change, row)


async def undo_link(turn: Turn, entry: Row) -> None:
    """A new edge is deleted, since one marked as removed would never be made again."""
    before, connection = entry["detail"], turn.change.connection
    if before["weight"] is None:
        await connection.execute("DELETE FROM edges WHERE id = $1", entry["subject"])
    else:
        await connection.execute(
            "UPDATE edges SET weight = $2, suggested = $3 WHERE id = $1",
            entry["subject"],
            before["weight"],
            before["suggested"],
        )


async def undo_unlink(turn: Turn, entry: Row) -> None:
    await turn.change.connection.execute(
        """UPDATE edges e SET removed_at = NULL WHERE id = $1 AND NOT EXISTS (
            SELECT FROM edges WHERE removed_at IS NULL
                AND (from_key, to_key, relation) = (e.from_key, e.to_key, e.relation))""",
        entry["subject"],
    )


_EDGE_REVERSALS = {"link": undo_link, "unlink": undo_unlink}


async def as_it_was(turn: Turn, row: Row, entry: Row) -> dict[str, object]:
    connection, state = turn.change.connection, entry["detail"]["before"]
    values: dict[str, object] = {}
    if names := [name for name in state if name in row]:
        # The journal has them as JSON, and Postgres knows each column's type.
        query = f"SELECT {', '.join(names)} FROM jsonb_populate_record(NULL::memories, $1)"
        values |= dict((await connection.fetch(query, state))[0])
    version = await connection.fetchrow(
        f"""SELECT {", ".join(_ATTRIBUTES)} FROM memory_versions
        WHERE memory_key = $1 AND version = $2""",
        row["key"],
        entry["detail"]["version"],
    )
    return values | (dict(version) if version else {})
