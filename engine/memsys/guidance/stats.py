"""A project's memory in figures."""

from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel

from memsys.clock import Clock
from memsys.guidance.brief import Briefer
from memsys.guidance.proposals import count_pending
from memsys.guidance.shelves import Shelves
from memsys.model.access import Context
from memsys.storage import backup_runs
from memsys.storage.database import Database, Parameters, Row

IDLE_AFTER = timedelta(days=90)
WARN_TOKENS = 2500
CRITICAL_TOKENS = 3000
MAX_DOMAINS = 100
NO_DOMAIN = "(none)"


class BriefSize(BaseModel):
    tokens: int
    wanted_tokens: int
    """Its size if it had no budget."""
    status: Literal["ok", "warn", "critical"]
    left_out: dict[str, int]


class Stats(BaseModel):
    memories: int
    """Also archived ones, but none that is forgotten, expired or superseded."""
    by_kind: dict[str, int]
    by_domain: dict[str, int]
    """The 100 largest."""
    by_tier: dict[str, int]
    by_lifecycle: dict[str, int]
    fading: int
    idle: int
    """Not recalled, repeated or changed for 90 days. Without archived ones and conversations."""
    brief: BriefSize
    inbox: int
    last_backup: datetime | None
    """The last one that succeeded."""
    last_backup_failed: bool
    hooks: dict[str, datetime]
    """When each hook layer last reported."""


class Statistics:
    def __init__(self, database: Database, briefer: Briefer, clock: Clock) -> None:
        self._database = database
        self._briefer = briefer
        self._clock = clock

    async def of(self, context: Context) -> Stats:
        """Memories are counted without global. The brief and the inbox cover it, as they do."""
        now, brief = self._clock(), await self._brief_size(context)
        async with self._database.connection() as connection:
            own = await Shelves.of(connection, context, now, with_global=False)
            groups = await _groups(own)
            inbox = await count_pending(await Shelves.of(connection, context, now))
            last = await backup_runs.last(connection, "backup")
            good = await backup_runs.last(connection, "backup", only_good=True)
            layers = await connection.fetch(
                """SELECT key, max(value::timestamptz) FROM sessions, jsonb_each_text(layers)
                WHERE project_id = ANY($1) GROUP BY key""",
                list(own.selection.project_names),
            )
        lifecycles = _by("lifecycle", groups)
        return Stats(
            memories=sum(lifecycles.values()),
            by_kind=_by("kind", groups),
            by_domain=_by("domain", groups),
            by_tier=_by("tier", groups),
            by_lifecycle=lifecycles,
            fading=lifecycles.get("fading", 0),
            idle=sum(group["idle"] for group in groups),
            brief=brief,
            inbox=inbox,
            last_backup=good["finished_at"] if good else None,
            last_backup_failed=bool(last and not last["ok"]),
            hooks={layer: at for layer, at in layers},
        )

    async def _brief_size(self, context: Context) -> BriefSize:
        material = await self._briefer.gather(context)
        brief, wanted = material.brief(), material.wanted_tokens()
        wanted = max(wanted, brief.tokens)  # with room to spare, it shows long memories whole
        is_critical, is_large = wanted > CRITICAL_TOKENS, wanted > WARN_TOKENS
        return BriefSize(
            tokens=brief.tokens,
            wanted_tokens=wanted,
            status="critical" if is_critical else "warn" if is_large else "ok",
            left_out=brief.left_out,
        )


async def _groups(shelves: Shelves) -> list[Row]:
    selection, bind = replace(shelves.selection, with_retired=True), Parameters()
    return await shelves.connection.fetch(
        f"""SELECT m.kind, m.domain, m.tier, m.lifecycle, count(*), count(*) FILTER (
            WHERE m.lifecycle <> 'archived' AND m.kind <> 'conversation'
                AND greatest(m.last_used_at, m.affirmed_at, m.updated_at)
                    < {bind(selection.now - IDLE_AFTER, "timestamptz")}) AS idle
        FROM memories m WHERE m.valid_to IS NULL AND {selection.condition(bind)}
        GROUP BY 1, 2, 3, 4""",
        *bind.values,
    )


def _by(column: str, groups: list[Row]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for group in groups:
        counts[group[column] or NO_DOMAIN] += group["count"]
    return dict(counts.most_common(MAX_DOMAINS))
