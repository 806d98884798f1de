import pytest

from memsys.guidance.brief import MAX_TOKENS
from tests.support.engines import store, store_all


@pytest.mark.parametrize(("count", "status"), [(5, "ok"), (21, "warn"), (30, "critical")])
async def test_stats_warn_of_a_brief_that_wants_too_much(engine, context, count, status):
    texts = [f"{'word ' * 80}{chr(0x4E00 + number)}" for number in range(count)]
    await store_all(engine, context, texts, kind="feedback")
    size = (await engine.statistics.of(context)).brief
    assert size.status == status and size.tokens <= MAX_TOKENS, size


async def test_stats_count_what_lies_idle_and_say_when_hooks_reported(engine, context, clock):
    await store(engine, context, "Never needed")
    await store(engine, context, "Said again")
    assert (await engine.statistics.of(context)).hooks == {}
    clock.advance(days=91)
    await store(engine, context, "Said again")
    before = clock()
    await engine.sessions.touch(context, "s", before, "plugin", {})
    stats = await engine.statistics.of(context)
    assert (stats.memories, stats.idle) == (2, 1)
    assert list(stats.hooks) == ["plugin"] and stats.hooks["plugin"] >= before


async def test_stats_name_the_last_good_backup_and_a_failure_after_it(engine, context):
    runs = await engine.database.fetch(
        """INSERT INTO backup_runs (kind, finished_at, ok, report)
        VALUES ('backup', '2200-01-01', true, '{}'), ('backup', '2200-01-02', false, '{}')
        RETURNING id, finished_at"""
    )
    try:
        stats = await engine.statistics.of(context)
    finally:
        await engine.database.execute(
            "DELETE FROM backup_runs WHERE id = ANY($1)", [r["id"] for r in runs]
        )
    assert (stats.last_backup, stats.last_backup_failed) == (runs[0]["finished_at"], True)
