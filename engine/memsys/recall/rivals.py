"""Keeps a newer memory above the older one that it contradicts."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from memsys.recall.ranking import Scored
from memsys.storage.database import Connection, Parameters
from memsys.storage.selection import Selection

LEAD = 0.001
MAX_LIFT_FOR_A_NAME = 0.2
"""A changed name is the least sure guess, so it cannot overturn a clearly better match."""
RIVALS_PER_MEMORY = 3


class Rivalry(NamedTuple):
    older: int
    newer: int
    newer_id: UUID
    newer_affirmed_at: datetime
    reason: str | None


async def newer_rivals(
    connection: Connection, selection: Selection, memory_keys: list[int]
) -> list[Rivalry]:
    """Newer means last affirmed: going back to an old value makes it the newer one again."""
    bind = Parameters()
    rows = await connection.fetch(
        f"""SELECT older.key, newer.* FROM memories older, LATERAL (
            SELECT m.key, m.id, m.affirmed_at, e.reason FROM (
                SELECT to_key AS key, reason FROM edges
                WHERE from_key = older.key AND relation = 'contradicts' AND removed_at IS NULL
                UNION ALL
                SELECT from_key, reason FROM edges
                WHERE to_key = older.key AND relation = 'contradicts' AND removed_at IS NULL
            ) e, {selection.lookup("e.key")}
            WHERE (m.affirmed_at, m.key) > (older.affirmed_at, older.key)
                AND {selection.condition(bind)}
            ORDER BY m.affirmed_at DESC, m.key DESC LIMIT {RIVALS_PER_MEMORY}
        ) newer
        WHERE older.key = ANY({bind(memory_keys, "bigint[]")})""",
        *bind.values,
    )
    return [Rivalry(*row) for row in rows]


def settle(ranked: list[Scored], rivalries: list[Rivalry]) -> None:
    """Lifts each newer memory just above its older rival, and sorts again."""
    by_key = {scored.row["key"]: scored for scored in ranked}
    for rivalry in sorted(rivalries, key=lambda each: (each.newer_affirmed_at, each.newer)):
        older, newer = by_key.get(rivalry.older), by_key.get(rivalry.newer)
        if older is None or newer is None:
            continue
        older.outdated_by = rivalry.newer_id
        if newer.score <= older.score and not _asks_for_the_older(older, newer, rivalry.reason):
            lift = older.score + LEAD - newer.score
            total = newer.signals.get("conflict", 0.0) + lift
            if rivalry.reason != "name" or total <= MAX_LIFT_FOR_A_NAME:
                newer.signals["conflict"] = total
                newer.score += lift
    ranked.sort(key=Scored.order)


def _asks_for_the_older(older: Scored, newer: Scored, reason: str | None) -> bool:
    """The query names the older one's date, or its value and not the new one."""
    if any(older.signals[name] > newer.signals[name] for name in ("date", "exact")):
        return True
    names_old = bool((older.keywords & ~newer.keywords).any())
    names_new = bool((newer.keywords & ~older.keywords).any())
    # An announced change is in other words, so what only the older one has need not be its value.
    return reason not in ("polarity", "change") and names_old and not names_new
