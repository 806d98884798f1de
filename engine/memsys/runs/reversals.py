"""How each action in the journal is taken back. A reversal that cannot raises `Conflict`."""

from collections.abc import Awaitable, Callable

from memsys.errors import Conflict
from memsys.guidance.keeping import Turn
from memsys.guidance.reverting import as_it_was
from memsys.memories import records
from memsys.memories.forgetting import erase
from memsys.storage.database import Row

Reversal = Callable[[Turn, Row], Awaitable[None]]
"""Gets the journal's entry."""

_REVERSALS: dict[str, Reversal] = {}


def reverses(action: str) -> Callable[[Reversal], Reversal]:
    """For an action that is no `records.rewrite` or `restate` of a memory."""
    return lambda reversal: _REVERSALS.setdefault(action, reversal)


async def reverse(turn: Turn, entry: Row) -> None:
    await _REVERSALS.get(entry["action"], _put_back)(turn, entry)


async def _memory(turn: Turn, entry: Row) -> Row:
    id = entry["subject"]
    return (await records.find(turn.change.connection, turn.context, [id], "id"))[id]


async def _put_back(turn: Turn, entry: Row) -> None:
    if "before" not in entry["detail"]:
        raise Conflict(f"this release cannot take back {entry['action']}")
    row, connection = await _memory(turn, entry), turn.change.connection
    await records.rewrite(turn.change, row, "undo", await as_it_was(turn, row, entry))
    made_with_it = (row["key"], entry["actor"], entry["at"])
    if entry["action"] == "supersede":
        await connection.execute(
            """DELETE FROM edges
            WHERE to_key = $1 AND relation = 'supersedes' AND author = $2 AND created_at = $3""",
            *made_with_it,
        )
    if entry["action"] == "reinforce":
        await connection.execute(
            "DELETE FROM restatements WHERE memory_key = $1 AND author = $2 AND recorded_at = $3",
            *made_with_it,
        )


@reverses("store")
async def _erase(turn: Turn, entry: Row) -> None:
    """It was made of what is still there, so nothing is lost, and a rerun makes it again."""
    row, connection = await _memory(turn, entry), turn.change.connection
    if await connection.fetchval(
        """SELECT EXISTS (SELECT FROM memories WHERE superseded_by = $2)
            OR EXISTS (SELECT FROM edges WHERE (from_key = $1 OR to_key = $1)
                AND removed_at IS NULL AND NOT suggested AND author <> $3)""",
        row["key"],
        row["id"],
        entry["actor"],
    ):
        raise Conflict("another memory was linked to it since")
    await connection.execute("DELETE FROM memory_sources WHERE memory_key = $1", row["key"])
    await erase(turn.change, [row])


@reverses("link")
async def _unlink(turn: Turn, entry: Row) -> None:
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


@reverses("unlink")
async def _link_again(turn: Turn, entry: Row) -> None:
    await turn.change.connection.execute(
        """UPDATE edges e SET removed_at = NULL WHERE id = $1 AND NOT EXISTS (
            SELECT FROM edges WHERE removed_at IS NULL
                AND (from_key, to_key, relation) = (e.from_key, e.to_key, e.relation))""",
        entry["subject"],
    )


@reverses("propose")
async def _withdraw(turn: Turn, entry: Row) -> None:
    await turn.change.connection.execute("DELETE FROM proposals WHERE id = $1", entry["subject"])
