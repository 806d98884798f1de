"""Takes back what one journalled run did to memories, from the journal and their versions."""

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


async def revert(turn: Turn, run_id: UUID) -> None:
    """For a run that stored memories or changed attributes. What it stored is forgotten."""
    change = turn.change
    entries = await change.connection.fetch(
        """SELECT action, subject, detail, EXISTS (
            SELECT FROM journal later
            WHERE later.subject = j.subject AND later.id > j.id AND later.run_id <> j.run_id
                AND later.action <> 'reinforce'
        ) AS was_changed_since
        FROM journal j WHERE run_id = $1 AND EXISTS (SELECT FROM memories WHERE id = j.subject)
        ORDER BY id DESC""",
        run_id,
    )
    for entry in entries:
        id = entry["subject"]
        row = (await records.find_to_change(change, turn.context, [id], "id"))[id]
        if entry["was_changed_since"]:
            raise Conflict(
                f"id: memory {id} has changed since, and undoing would lose that. "
                "Use memory_update or memory_forget on it."
            )
        if entry["action"] == "store":
            await records.rewrite(change, row, "undo", {"forgotten_at": change.now})
            continue
        await records.rewrite(change, row, "undo", await as_it_was(turn, row, entry))
        if entry["action"] == "supersede":
            await records.unlink_successors(change, row)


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
