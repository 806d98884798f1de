"""Finds the memories that memsys made of other memories, and that may repeat their words."""

from uuid import UUID

from memsys.model.fields import Sensitivity
from memsys.storage.database import Connection

DERIVED = "derived"
IS_DERIVED = f"(m.tags @> '{{{DERIVED}}}' AND starts_with(coalesce(m.source, ''), '{DERIVED}:'))"


async def find(connection: Connection, ids: list[UUID], ceiling: Sensitivity) -> list[UUID]:
    """Through any number of levels, and even by an edge that was removed: the words stay."""
    rows = await connection.fetch(
        f"""WITH RECURSIVE made AS (
            SELECT key, project_id, forgotten_at IS NOT NULL AS is_purged
            FROM memories WHERE id = ANY($1)
            UNION SELECT m.key, m.project_id, made.is_purged FROM made, LATERAL (
                SELECT from_key FROM edges
                WHERE to_key = made.key AND relation = 'derived_from' OFFSET 0
            ) e, LATERAL (SELECT * FROM memories WHERE key = e.from_key OFFSET 0) m
            WHERE {IS_DERIVED} AND m.project_id = made.project_id
        )
        SELECT DISTINCT m.key, m.id
        FROM made, LATERAL (SELECT * FROM memories WHERE key = made.key OFFSET 0) m
        WHERE m.id <> ALL($1) AND m.sensitivity <= $2::text::sensitivity
            AND (m.forgotten_at IS NULL OR made.is_purged) ORDER BY m.key""",
        ids,
        ceiling,
    )
    return [row["id"] for row in rows]
