"""Where consolidation stands in a project, and how much evidence each derived memory has."""

from datetime import datetime
from uuid import UUID

from pydantic import BaseModel

from memsys.lifecycle.consolidation.abstraction import ENOUGH_OBSERVATIONS, new_observations
from memsys.lifecycle.consolidation.discovery import IS_ALONE
from memsys.memories import records
from memsys.memories.derivatives import IS_DERIVED
from memsys.model.access import Context
from memsys.runs.pages import IS_CURRENT
from memsys.storage.database import Database
from memsys.storage.projects import find_projects

CYCLE = "hippocampal-consolidation"
MOST_WEIGHED = 1000
OPENING_CHARACTERS = 300
HALF_WEIGHT_AT = 4

_IS_SEEN = f"m.project_id = ANY($2) AND m.sensitivity <= $3::text::sensitivity AND {IS_CURRENT}"


class LastCycle(BaseModel):
    run_id: UUID
    status: str
    finished_at: datetime


class Unlinked(BaseModel):
    id: UUID
    content: str


class Standing(BaseModel):
    tiers: dict[str, int]
    stages: dict[str, int]
    derived: dict[str, int]
    """By level."""
    new_observations: int
    observations_to_reflect: int = ENOUGH_OBSERVATIONS
    unlinked_count: int
    unlinked: list[Unlinked]
    """The newest of those flagged for review."""
    last_cycle: LastCycle | None


class Weight(BaseModel):
    id: UUID
    content: str
    weight: float
    """From 0 to 1."""
    evidence: int
    """The current, underived memories that it rests on, through every level."""
    days: int
    """On how many different days those occurred."""


async def standing(database: Database, context: Context, now: datetime, limit: int) -> Standing:
    async with database.connection() as connection:
        projects = await find_projects(connection, context.projects(with_global=False))
    scope = (now, [project.id for project in projects], context.caller.ceiling)
    groups = await database.fetch(
        f"""SELECT m.tier AS tiers, m.lifecycle AS stages,
            CASE WHEN {IS_DERIVED} THEN split_part(m.source, ':', 2) END AS derived, count(*)
        FROM memories m WHERE {_IS_SEEN} GROUP BY 1, 2, 3""",
        *scope,
    )
    tallies: dict[str, dict[str, int]] = {"tiers": {}, "stages": {}, "derived": {}}
    for row in groups:
        for name, tally in tallies.items():
            if row[name]:
                tally[row[name]] = tally.get(row[name], 0) + row["count"]
    unlinked = await database.fetch(
        f"""SELECT m.id, left(m.content, {OPENING_CHARACTERS}) AS content, count(*) OVER ()
        FROM memories m WHERE {_IS_SEEN} AND m.unlinked_at IS NOT NULL AND {IS_ALONE}
        ORDER BY m.key DESC LIMIT $4""",
        *(*scope, limit),
    )
    last = await database.fetch(
        """SELECT id AS run_id, status, finished_at FROM workflow_runs
        WHERE workflow = $1 AND finished_at IS NOT NULL AND NOT dry_run
            AND coalesce(only_project, $2) = $2 ORDER BY turn DESC LIMIT 1""",
        *(CYCLE, context.project),
    )
    new = [await new_observations(database, p.id, context.caller.ceiling) for p in projects]
    return Standing(
        tiers=tallies["tiers"],
        stages=tallies["stages"],
        derived=tallies["derived"],
        new_observations=sum(new),
        unlinked_count=unlinked[0]["count"] if unlinked else 0,
        unlinked=[Unlinked(**dict(row)) for row in unlinked],
        last_cycle=LastCycle(**dict(last[0])) if last else None,
    )


async def weigh(
    database: Database, context: Context, now: datetime, ids: list[UUID], limit: int
) -> list[Weight]:
    """Heaviest first. With no ids, among the newest derived memories."""
    async with database.connection() as connection:
        projects = await find_projects(connection, context.projects(with_global=bool(ids)))
        for row in (await records.find(connection, context, ids, "ids")).values():
            records.require_present(row, now, "ids")
        chosen = "m.id = ANY($4)" if ids else f"cardinality($4::uuid[]) = 0 AND {IS_DERIVED}"
        rows = await connection.fetch(
            f"""SELECT top.id, top.content, roots.evidence, roots.days FROM (
                SELECT m.key, m.id, left(m.content, {OPENING_CHARACTERS}) AS content
                FROM memories m WHERE {chosen} AND {_IS_SEEN}
                ORDER BY m.key + 0 DESC LIMIT {MOST_WEIGHED}
            ) top, LATERAL (
                WITH RECURSIVE below AS (
                    SELECT top.key
                    UNION SELECT m.key FROM below, LATERAL (
                        SELECT to_key FROM edges WHERE from_key = below.key
                            AND relation = 'derived_from' AND removed_at IS NULL OFFSET 0
                    ) e, LATERAL (SELECT * FROM memories WHERE key = e.to_key OFFSET 0) m
                    WHERE {_IS_SEEN})
                SELECT count(*) AS evidence,
                    count(DISTINCT (m.occurred_at AT TIME ZONE 'UTC')::date) AS days
                FROM below, LATERAL (SELECT * FROM memories WHERE key = below.key OFFSET 0) m
                WHERE m.key <> top.key AND NOT {IS_DERIVED}) roots
            ORDER BY roots.evidence + roots.days DESC, top.key DESC LIMIT $5""",
            *(now, [project.id for project in projects], context.caller.ceiling, ids),
            len(ids) or limit,
        )
    return [Weight(**dict(row), weight=_weight(row["evidence"], row["days"])) for row in rows]


def _weight(evidence: int, days: int) -> float:
    """What was seen on several days counts for more than as many notes of one."""
    support = (evidence + days) / 2
    return round(support / (support + HALF_WEIGHT_AT), 3)
