"""Decay by temporal class, and what resets it."""

from datetime import timedelta

import pytest

from memsys.errors import Conflict
from memsys.lifecycle import refreshing
from memsys.lifecycle.confirming import Confirmer
from memsys.model.access import ADMIN, Context
from memsys.model.requests import Recall
from memsys_workflows.declaring import declared
from tests.engine.lifecycle.using import column, edit, stored, use
from tests.support.engines import recall, store_all
from tests.support.runs import run, run_checked

FERRY, CRANES, TIDES = "The ferry leaves at dawn", "Cranes lift containers", "Tides turn twice"
SWEEP = "memory-verify-sweep"


@pytest.fixture
def confirmer(engine):
    return Confirmer(engine.keeper, engine.reader)


async def freshness(engine, context, query, **options):
    """From 0 to 1."""
    request = Recall(query=query, explain=True, track_use=False, **options)
    return (await engine.searcher.recall(context, request)).results[0].explain["freshness"] / 0.03


async def confirm_use(engine, context, query):
    reply = await use(engine, context, query)
    await engine.traces.give_feedback(context, reply.trace_id, [reply.results[0].id], [])
    return reply


@pytest.mark.parametrize(
    ("temporal_class", "idle", "boosted", "verified"),
    [("permanent", 1, 1, 1), ("decaying", 0.5, 1, 1), ("periodic", 0.5, 0.5, 1)],
)
async def test_each_class_decays_in_its_way(
    engine, context, clock, confirmer, temporal_class, idle, boosted, verified
):
    id = await stored(engine, context, FERRY, temporal_class=temporal_class)
    clock.advance(days=90)
    seen = [await freshness(engine, context, FERRY)]
    for confirm in (confirmer.boost, confirmer.verify):
        await confirm(context, id)
        seen.append(await freshness(engine, context, FERRY))
    assert seen == pytest.approx([idle, boosted, verified], abs=0.02)


async def test_a_deadline_matters_most_near_its_date(engine, context, clock):
    await stored(engine, context, FERRY, due_at=clock() + timedelta(days=28))
    seen = []
    for days in (0, 28, 14):
        clock.advance(days=days)
        seen.append(await freshness(engine, context, FERRY))
    assert seen == pytest.approx([0.25, 1, 0.01], abs=0.02)


@pytest.mark.parametrize("days", [0, 200])
@pytest.mark.parametrize("action", ["verify", "boost"])
async def test_a_confirmed_memory_outranks_its_twin(
    engine, context, clock, confirmer, action, days
):
    first, second = await store_all(engine, context, [FERRY, FERRY], kind="conversation")
    clock.advance(days=days)
    assert (await recall(engine, context, FERRY))[0] == [second, first]
    await getattr(confirmer, action)(context, first)
    assert (await recall(engine, context, FERRY))[0] == [first, second]


async def test_boosts_lengthen_the_half_life_up_to_two_years(engine, context, confirmer):
    id = await stored(engine, context, FERRY, half_life_days=400)
    boosted = [await confirmer.boost(context, id) for _ in range(3)]
    assert [(each.half_life_days, each.use_count) for each in boosted] == [
        (600, 1),
        (730, 2),
        (730, 3),
    ]


async def test_only_verifying_makes_an_old_value_the_newer(engine, context, clock, confirmer):
    old = await stored(engine, context, "The billing service listens on port 8080")
    clock.advance(days=1)
    new = await stored(engine, context, "The billing service listens on port 9090")
    clock.advance(days=200)
    assert (await confirm_use(engine, context, "billing port 8080")).results[0].id == old
    await run(engine, context, SWEEP)
    await confirmer.boost(context, old)
    assert (await recall(engine, context, "billing service port"))[0] == [new, old]
    await confirmer.verify(context, old)
    assert (await recall(engine, context, "billing service port"))[0] == [old, new]


async def test_a_superseded_memory_cannot_be_verified(engine, context, confirmer):
    old = await stored(engine, context, FERRY)
    await stored(engine, context, "The ferry leaves at noon", supersedes=[old])
    with pytest.raises(Conflict, match="memory_restore"):
        await confirmer.verify(context, old)


async def test_the_sweep_resets_only_what_was_named_as_used(engine, context, clock, monkeypatch):
    monkeypatch.setattr(refreshing, "TRACES_AT_ONCE", 2)
    ids = await store_all(engine, context, [FERRY, CRANES, TIDES])
    clock.advance(days=90)
    before = clock()
    for _ in range(2):
        await confirm_use(engine, context, FERRY)
        await use(engine, context, CRANES)
    retracted = await confirm_use(engine, context, TIDES)
    await engine.traces.give_feedback(context, retracted.trace_id, [], [ids[2]])
    assert (await run_checked(engine, context, SWEEP)).counts == {"refreshed": 1}
    seen = [await freshness(engine, context, query) for query in (FERRY, CRANES, TIDES)]
    assert seen == pytest.approx([1, 0.5, 0.5], abs=0.02)
    assert await freshness(engine, context, FERRY, as_of=before) == pytest.approx(0.5, abs=0.02)


async def test_a_pin_makes_a_memory_hot_and_no_job_changes_that(engine, context, clock):
    id = await stored(engine, context, FERRY, importance=1)
    await edit(engine, context, id, tier="cold")
    assert (await edit(engine, context, id, pinned=True)).tier == "hot"
    clock.advance(days=200)
    for name in (name for name, each in declared().items() if each.listed.schedule):
        await run(engine, context, name)
        assert await column(engine, "tier", id) == ["hot"], name
    assert await engine.proposals.pending(context) == 0
    await edit(engine, context, id, pinned=False)
    await run(engine, context, "tier-transfer")
    assert await column(engine, "tier", id) == ["cold"]


async def test_the_ttl_sweep_deletes_only_lapsed_scratch_notes(engine, context, clock):
    for key, seconds in (("lapsed", 60), ("kept", 10**6)):
        await engine.scratch.write(context, "s", key, "a note", seconds)
    clock.advance(hours=1)
    for dry_run in (True, False):
        assert (await run(engine, context, "ttl-sweep", dry_run)).output == {"lapsed_notes": 1}
    assert (await run(engine, context, "ttl-sweep")).output is None
    assert [note.key for note in await engine.scratch.read(context, "s", None)] == ["kept"]


async def test_the_monthly_note_names_what_needs_a_look_and_quotes_nothing(engine, project, clock):
    context = Context(ADMIN, f"{project} <b>[x](y)")
    unused = await stored(engine, context, FERRY)
    await stored(engine, context, CRANES)
    await use(engine, context, CRANES)
    clock.advance(days=31)
    expected = {
        "never_used": unused,
        "expiring": await stored(engine, context, TIDES, ttl_seconds=86400),
        "sensitive": await stored(engine, context, "The vault is cobalt", sensitivity="restricted"),
        "redacted": await stored(engine, context, "Use postgres://app:hunter2secret@db/app"),
    }
    await stored(engine, context, "Buoys blink", ttl_seconds=40 * 86400)
    record = await run_checked(engine, context, "monthly-governance-review")
    assert record.output["projects"][context.project] == {
        name: {"count": 1, "ids": [str(id)]} for name, id in expected.items()
    }
    assert all(str(id) in record.output["note"] for id in expected.values())
    assert "cobalt" not in record.model_dump_json()
    assert r"\<b\>\[x\](y)" in record.output["note"]
