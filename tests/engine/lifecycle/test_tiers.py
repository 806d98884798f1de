"""Tiers and stages follow use."""

from uuid import uuid4

import pytest

from memsys import workflow_list
from memsys.lifecycle.stages import advance
from memsys.model.graph import NewEdge
from memsys_workflows.declaring import Workflow, declared
from tests.engine.lifecycle.using import column, edit, stored, use
from tests.support.engines import recall, store_all
from tests.support.runs import run, run_checked, state

FERRY, CRANES, TIDES = "The ferry leaves at dawn", "Cranes lift containers", "Tides turn twice"


@pytest.fixture
def staging(monkeypatch):
    """The name of a workflow that only advances stages."""
    name = f"stages-{uuid4().hex}"
    listed = workflow_list.Listed(name, None, None, "", ["staged"], {})
    monkeypatch.setitem(declared(), name, Workflow(listed, lambda _, run: advance(run), None))
    monkeypatch.setitem(workflow_list.workflows(), name, listed)
    return name


async def test_an_idle_memory_sinks_and_keeps_its_id_and_its_recall(engine, context, clock):
    idle, used = await store_all(engine, context, [FERRY, CRANES])
    clock.advance(days=8)
    await use(engine, context, CRANES)
    counts = (await run_checked(engine, context, "tier-transfer")).counts
    assert counts == {"cooled": 1, "chilled": 0, "warmed": 0}
    assert await column(engine, "tier", idle, used) == ["warm", "hot"]
    clock.advance(days=23)
    await run_checked(engine, context, "tier-transfer")
    assert await column(engine, "tier", idle, used) == ["cold", "warm"]
    assert (await recall(engine, context, "when does the boat depart"))[0][0] == idle


async def test_one_use_warms_a_cold_memory_and_a_busy_one_turns_hot(engine, context, clock):
    ids = await store_all(engine, context, [FERRY, CRANES, TIDES])
    clock.advance(days=31)
    await run(engine, context, "tier-transfer")
    await use(engine, context, FERRY, times=3)
    await use(engine, context, CRANES)
    assert (await run_checked(engine, context, "hot-rehydration")).counts == {"promoted": 1}
    await run_checked(engine, context, "tier-transfer")
    assert await column(engine, "tier", *ids) == ["hot", "warm", "cold"]


async def test_use_of_long_ago_makes_nothing_hot(engine, context, clock):
    id = await stored(engine, context, FERRY)
    await use(engine, context, FERRY, times=10)
    clock.advance(days=90)
    await run(engine, context, "tier-transfer")
    await use(engine, context, FERRY)
    await run(engine, context, "hot-rehydration")
    assert await column(engine, "tier", id) == ["cold"]


async def test_the_hot_tier_does_not_grow_with_the_store_and_nothing_flaps(engine, context, clock):
    await stored(engine, context, FERRY)
    for week in range(7):
        clock.advance(days=7)
        await store_all(engine, context, [f"Crate {week}{n} holds {TIDES}" for n in range(2)])
        await use(engine, context, FERRY, times=3)
        for name in ("hot-rehydration", "tier-transfer"):
            await run(engine, context, name)
        tiers = [memory["tier"] for memory in (await state(engine, context))["memories"]]
        assert tiers.count("hot") == 3
        for name in ("hot-rehydration", "tier-transfer"):
            assert not any((await run(engine, context, name)).counts.values())


async def test_a_chosen_tier_holds_for_a_month(engine, context, clock):
    raised, lowered = await store_all(engine, context, [FERRY, CRANES])
    await use(engine, context, CRANES, times=5)
    await edit(engine, context, raised, tier="hot")
    await edit(engine, context, lowered, tier="cold")
    for days in (0, 29):
        clock.advance(days=days)
        for name in ("hot-rehydration", "tier-transfer"):
            await run(engine, context, name)
        assert await column(engine, "tier", raised, lowered) == ["hot", "cold"]
    clock.advance(days=2)
    await run(engine, context, "tier-transfer")
    assert await column(engine, "tier", raised) == ["cold"]


async def test_busy_use_after_a_demotion_by_hand_overrules_it(engine, context):
    id = await stored(engine, context, FERRY)
    await edit(engine, context, id, tier="cold")
    await use(engine, context, FERRY, times=3)
    await run(engine, context, "hot-rehydration")
    assert await column(engine, "tier", id) == ["hot"]


async def test_a_superseded_memory_goes_cold_at_once(engine, context):
    old = await stored(engine, context, FERRY)
    await use(engine, context, FERRY, times=3)
    new = await stored(engine, context, "The ferry leaves at noon", supersedes=[old])
    for name in ("tier-transfer", "hot-rehydration"):
        await run(engine, context, name)
    assert await column(engine, "tier", old, new) == ["cold", "hot"]


async def test_use_in_two_sessions_makes_a_memory_stable(engine, context, staging):
    ids = await store_all(engine, context, [FERRY, CRANES, TIDES])
    for query, session in ((FERRY, "a"), (FERRY, "b"), (CRANES, "a"), (CRANES, "a")):
        await engine.traces.attribute(
            context, (await use(engine, context, query)).trace_id, session
        )
    assert (await run_checked(engine, context, staging)).counts == {"staged": 1}
    assert await column(engine, "lifecycle", *ids) == ["stable", "active", "new"]


async def test_without_hooks_use_on_two_days_makes_it_stable(engine, context, clock, staging):
    id = await stored(engine, context, FERRY)
    await use(engine, context, FERRY)
    clock.advance(days=1)
    await use(engine, context, FERRY)
    await run(engine, context, staging)
    assert await column(engine, "lifecycle", id) == ["stable"]


async def test_an_idle_memory_fades_and_use_revives_it(engine, context, clock, staging):
    ids = await store_all(engine, context, [FERRY, CRANES])
    await engine.edges.change(context, [NewEdge(from_id=ids[0], to_id=ids[1])], [])
    ids.append(await stored(engine, context, TIDES, pinned=True))
    clock.advance(days=31)
    await run_checked(engine, context, staging)
    assert await column(engine, "lifecycle", *ids) == ["fading", "fading", "new"]
    await use(engine, context, FERRY)
    await run(engine, context, staging)
    assert await column(engine, "lifecycle", *ids) == ["active", "fading", "new"]
