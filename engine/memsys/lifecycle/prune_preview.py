"""What pruning would select, and why. It changes nothing."""

from uuid import UUID

from pydantic import BaseModel

from memsys.guidance.keeping import Keeper
from memsys.guidance.shelves import Shelves
from memsys.lifecycle import idleness
from memsys.lifecycle.criteria import Criteria
from memsys.lifecycle.idleness import IS_PRUNABLE, SPARED, TOUCHED_AT
from memsys.memories import records
from memsys.model.access import Context
from memsys.model.fields import Kind, Tier
from memsys.runs.record import RunRecord
from memsys.storage.database import Parameters

SHOWN_CHARACTERS = 200

_COLUMNS = f"""m.id, left(m.content, {SHOWN_CHARACTERS}) AS content, m.kind, m.importance, m.tier,
    m.use_count, greatest(extract(day FROM $1::timestamptz - {TOUCHED_AT}), 0)::int AS idle_days"""


class Candidate(BaseModel):
    id: UUID
    content: str
    """Its opening."""
    kind: Kind
    importance: int
    tier: Tier
    use_count: int
    idle_days: int
    reason: str | None = None
    """From explain."""


class Pruning(BaseModel):
    results: list[Candidate]
    """The longest idle first."""
    total: int
    note: str | None = None
    run: RunRecord | None = None
    """From execute."""


async def identify(keeper: Keeper, context: Context, criteria: Criteria, limit: int) -> Pruning:
    if criteria.is_empty:
        note = 'No criteria were given, so nothing is selected. Try {"idle_days": 60}.'
        return Pruning(results=[], total=0, note=note)
    now, bind = keeper.clock(), Parameters()
    bind(now, "timestamptz")
    async with keeper.database.connection() as connection:
        shelves = await Shelves.of(connection, context, now, with_global=False)
        rows = await connection.fetch(
            f"""SELECT {_COLUMNS}, count(*) OVER () AS total FROM memories m
            WHERE {shelves.selection.condition(bind)} AND {IS_PRUNABLE}
                AND {criteria.condition(bind)}
            ORDER BY {TOUCHED_AT}, m.key LIMIT {bind(limit, "int")}""",
            *bind.values,
        )
    results = [Candidate(**dict(row)) for row in rows]
    return Pruning(results=results, total=rows[0]["total"] if rows else 0)


async def explain(keeper: Keeper, context: Context, ids: list[UUID]) -> list[Candidate]:
    """What the weekly pruning makes of each."""
    async with keeper.database.connection() as connection:
        for row in (await records.find(connection, context, ids, "id")).values():
            records.require_present(row, keeper.clock(), "id")
        rows = await connection.fetch(
            f"""SELECT {_COLUMNS}, ARRAY[{", ".join(SPARED.values())}] AS spared,
                {idleness.IS_DUE_FOR_ARCHIVE} AS to_archive,
                {idleness.IS_DUE_FOR_DOWNGRADE} AS to_downgrade
            FROM memories m WHERE m.id = ANY($2) ORDER BY array_position($2, m.id)""",
            keeper.clock(),
            ids,
        )
    explained = []
    for row in rows:
        idle = f"Idle for {row['idle_days']} days, with importance {row['importance']}"
        if spared := [why for why, applies in zip(SPARED, row["spared"], strict=True) if applies]:
            reason = f"Spared: {'; '.join(spared)}."
        elif row["to_archive"] or row["to_downgrade"]:
            reason = (
                f"{idle}: due for a proposal to {'archive' if row['to_archive'] else 'downgrade'}."
            )
        else:
            reason = (
                f"{idle}: not due. A downgrade takes {idleness.DOWNGRADE_DAYS} days without use or "
                f"change, and archiving {idleness.ARCHIVE_DAYS} days and importance 1 or 2."
            )
        explained.append(Candidate(**dict(row), reason=reason))
    return explained
