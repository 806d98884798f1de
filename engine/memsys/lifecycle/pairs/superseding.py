"""Retires a memory in favour of one that is already stored."""

from collections.abc import Sequence

from memsys.guidance.keeping import Turn
from memsys.memories import records
from memsys.storage.database import Row


async def supersede(turn: Turn, pairs: Sequence[tuple[Row, Row]]) -> None:
    """Each pair is the older and the newer, as `records.find` gives them."""
    change = turn.change
    for older, newer in pairs:
        # A value that came back is true again from when it was last said.
        is_new = older["affirmed_at"] <= newer["valid_from"]
        since = min(newer["valid_from"], newer["affirmed_at"]) if is_new else newer["affirmed_at"]
        ending = {
            # If the one that stays is the earlier of the two, the other ends only now.
            "valid_to": max(since, older["valid_from"])
            if since > older["affirmed_at"]
            else change.now,
            "superseded_at": change.now,
            "superseded_by": newer["id"],
        }
        await records.rewrite(change, older, "supersede", ending)
    # Taking "supersede" back removes this edge.
    await change.connection.executemany(
        """INSERT INTO edges (from_key, to_key, relation, author, created_at)
        VALUES ($1, $2, 'supersedes', $3, $4) ON CONFLICT DO NOTHING""",
        [(newer["key"], older["key"], change.actor, change.now) for older, newer in pairs],
    )
