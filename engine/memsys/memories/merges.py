"""Finds the other memories of a merge, which hold the same statement."""

from uuid import UUID

from memsys.memories import kin
from memsys.model.fields import Sensitivity
from memsys.storage.database import Connection

MERGED = "merged"
"""The reason on the edges from a merged memory to its originals."""


async def find(connection: Connection, ids: list[UUID], ceiling: Sensitivity) -> list[UUID]:
    """In both directions. An original that was restored stands on its own again."""
    edge = f"""relation = 'derived_from' AND reason = '{MERGED}'
        AND (SELECT superseded_by FROM memories WHERE key = to_key)
            = (SELECT id FROM memories WHERE key = from_key)"""
    walk = f"""SELECT key, forgotten_at IS NOT NULL AS is_purged FROM memories WHERE id = ANY($1)
        UNION SELECT e.key, kin.is_purged FROM kin, LATERAL (
            SELECT to_key AS key FROM edges WHERE from_key = kin.key AND {edge}
            UNION ALL SELECT from_key FROM edges WHERE to_key = kin.key AND {edge} OFFSET 0) e"""
    return await kin.reached(connection, walk, ids, ceiling)
