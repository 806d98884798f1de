"""Reads the result of a walk from memories to those that hold their words."""

from uuid import UUID

from memsys.model.fields import Sensitivity
from memsys.storage.database import Connection


async def reached(
    connection: Connection, walk: str, ids: list[UUID], ceiling: Sensitivity
) -> list[UUID]:
    """`walk` is the body of the recursive query `kin`, from the ids $1: `key` and `is_purged`."""
    rows = await connection.fetch(
        f"""WITH RECURSIVE kin AS ({walk})
        SELECT DISTINCT m.key, m.id
        FROM kin, LATERAL (SELECT * FROM memories WHERE key = kin.key OFFSET 0) m
        WHERE m.id <> ALL($1) AND m.sensitivity <= $2::text::sensitivity
            AND (m.forgotten_at IS NULL OR kin.is_purged) ORDER BY m.key""",
        ids,
        ceiling,
    )
    return [row["id"] for row in rows]
