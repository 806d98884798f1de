"""Counts how often memories are recalled, off the path of the reply."""

import asyncio
from collections import Counter
from datetime import datetime

from memsys.clock import Clock
from memsys.storage.database import Connection, Database

HEAT_HALF_LIFE_DAYS = 7


def heat(now: str) -> str:
    """SQL for the recent use of `m`: each use adds 1, and halves every week."""
    halvings = f"extract(epoch FROM {now} - m.last_used_at)::float8 / {HEAT_HALF_LIFE_DAYS * 86400}"
    # Postgres raises an error where a power underflows.
    return f"(m.heat * 0.5::float8 ^ least(greatest({halvings}, 0), 100))"


class UsageLog:
    """A crash loses the last moments' counts, which only ever settle near-ties."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._uses: Counter[int] = Counter()
        self._flushing = asyncio.Lock()

    def note(self, memory_keys: list[int]) -> None:
        self._uses.update(memory_keys)

    async def flush(self) -> None:
        """Also waits for a flush that is under way, so that a job sees every use before it."""
        async with self._flushing:
            uses, self._uses = self._uses, Counter()
            if uses:
                async with self._database.transaction(durable=False) as connection:
                    await count_uses(connection, uses, self._clock())


async def count_uses(connection: Connection, uses: Counter[int], now: datetime) -> None:
    """By key. Skips rows that another writer holds, so that it can never deadlock with one."""
    added = "($2::int[])[array_position($1::bigint[], m.key)]"
    await connection.execute(
        f"""UPDATE memories m SET last_used_at = $3, use_count = use_count + {added},
            first_used_at = coalesce(first_used_at, last_used_at, $3),
            heat = {heat("$3::timestamptz")} + {added},
            lifecycle = CASE WHEN lifecycle IN ('new', 'fading') THEN 'active' ELSE lifecycle END
        WHERE key = ANY(ARRAY(
            SELECT key FROM memories WHERE key = ANY($1) FOR NO KEY UPDATE SKIP LOCKED))""",
        list(uses),
        list(uses.values()),
        now,
    )
