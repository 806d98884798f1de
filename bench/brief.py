"""The time of a brief and of matching triggers as one project grows, in the engine.

Each size has its own database, filled by SQL, since neither needs vectors. Calls go to the sizes in
turn, so that all times come from the same moments of one run. The yardstick is one pass over the
memories' text.
"""

import argparse
import asyncio
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import asyncpg

from memsys.engine import Engine
from memsys.guidance.bindings import Binding
from memsys.guidance.brief import MAX_TOKENS
from memsys.model.access import ADMIN, Context
from memsys.storage.database import Database
from memsys.storage.embedded import EmbeddedPostgres
from memsys.storage.migrate import migrate

SIZES = (1000, 10_000, 100_000)
TRIGGERS = 50
CONTEXT = Context(ADMIN, "bench")
PROMPT = "Why does the retry loop in the billing worker give up after the second timeout? " * 4

# Of 100: 50 turns, 2 summaries, 10 decisions, 3 preferences, 1 correction, 2 issues, 32 facts.
FILL = """INSERT INTO memories (id, project_id, created_at, updated_at, author, content, kind, tags,
    importance, metadata, domain, files, sensitivity, occurred_at, temporal_class, origin,
    fingerprint, pinned, affirmed_at, valid_from)
SELECT gen_random_uuid(), (SELECT id FROM projects WHERE name = 'bench'), at, at, 'bench',
    'Note ' || n || ' ' || repeat('on the service and why it is as it is. ', 2 + n % 7),
    CASE WHEN p < 52 THEN 'conversation' WHEN p < 62 THEN 'decision' WHEN p < 65 THEN 'preference'
        WHEN p < 66 THEN 'feedback' ELSE 'fact' END,
    CASE WHEN p < 50 THEN '{turn}' WHEN p < 52 THEN '{session-summary}'
        WHEN p >= 98 THEN '{open-issue}' ELSE '{}' END::text[],
    CASE WHEN p IN (65, 70) THEN 5 ELSE 3 END, '{}', 'domain' || n % 23, '{}', 'internal', at,
    'decaying', 'observed', sha256(n::text::bytea), n IN (80, 180), at, at
FROM generate_series(1, $1) n,
    LATERAL (SELECT n % 100, now() - ($1 - n) * interval '1 min') v (p, at)"""


async def filled(stack, postgres, size, is_tended):
    admin = await asyncpg.connect(postgres.url())
    await admin.execute(f"CREATE DATABASE brief_{size}")
    await admin.close()
    database = Database(urlsplit(postgres.url())._replace(path=f"/brief_{size}").geturl())
    await migrate(database)
    await database.open()
    stack.push_async_callback(database.close)
    engine = Engine(database, None)  # not started, or it would index the rows
    for number in range(TRIGGERS):
        binding = Binding(phrases=[f"task {number}"], action="ask", text="Is it time?")
        await engine.triggers.add(CONTEXT, binding)
    await engine.contexts.patch(CONTEXT, "product", {"purpose": "billing"})
    if not is_tended:
        await database.execute("ALTER TABLE memories SET (autovacuum_enabled = off)")
        await engine.briefer.brief(CONTEXT)
    await database.execute(FILL, size)
    if is_tended:
        await database.execute("VACUUM ANALYZE")
    return engine


async def brief(engine):
    made = await engine.briefer.brief(CONTEXT)
    assert made.tokens <= MAX_TOKENS and "Note 80 " in made.text and made.left_out["decisions"]


async def match(engine):
    assert await engine.triggers.match(CONTEXT, PROMPT) == []


async def stats(engine):
    assert (await engine.statistics.of(CONTEXT)).memories > TRIGGERS


async def scan(engine):
    await engine.database.fetch("SELECT count(*) FROM memories WHERE content ILIKE '%walrus%'")


async def run(rounds, is_tended):
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(EmbeddedPostgres(folder, disposable=True))
        engines = {size: await filled(stack, postgres, size, is_tended) for size in SIZES}
        times = {(call, size): [] for call in (brief, match, stats, scan) for size in SIZES}
        for _ in range(rounds):
            for (call, size), seconds in times.items():
                start = time.perf_counter()
                await call(engines[size])
                seconds.append(time.perf_counter() - start)
    for (call, size), seconds in times.items():
        middle = median(seconds)
        print(
            f"{call.__name__:6} {size:>7,}: {1000 * middle:7.1f} ms, "
            f"{middle / median(times[call, SIZES[0]]):5.1f} times the smallest, "
            f"{middle / median(times[scan, size]):5.2f} times a scan"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument(
        "--untended", action="store_true", help="keep the plans of an empty table, and no vacuum"
    )
    options = parser.parse_args()
    asyncio.run(run(options.rounds, not options.untended))
