"""hippocampal-consolidation."""

from memsys.lifecycle.consolidation import discovery
from memsys.lifecycle.consolidation.standing import standing
from memsys.model.access import ADMIN, Caller, Context
from memsys.model.requests import Edit
from memsys_workflows.runner import drain
from tests.support.engines import store, store_all
from tests.support.runs import run, run_checked, state
from tests.workflows.consolidation.support import (
    CACHING,
    SESSIONS,
    UNRELATED,
    around,
    cited_by,
    do_episode,
    listed,
)

CYCLE = "hippocampal-consolidation"


async def related(engine, context, id):
    return (await around(engine, context, id, "related")).edges


async def test_the_counts_match_the_journal_and_pins_stay_hot(engine, context, clock):
    await store_all(engine, context, CACHING)
    pinned = (await store(engine, context, UNRELATED[0], pinned=True)).id
    for note in ("The lock file was stale.", "The lock file had to be rebuilt."):
        await do_episode(engine, context, "Upgrade the Django dependency", note, "success")
    clock.advance(days=70)
    record = await run_checked(engine, context, CYCLE)
    counts = record.counts
    assert all(counts[name] for name in ("staged", "facts", "cooled", "linked", "flagged"))
    assert (await engine.reader.get(context, pinned)).tier == "hot"
    rows = await engine.database.fetch(
        "SELECT action, count(*) FROM journal WHERE run_id = $1 GROUP BY 1", record.run_id
    )
    assert dict(map(tuple, rows)) == {
        "stage": counts["staged"],
        "store": counts["facts"],
        "derive": counts["facts"],
        "move": counts["cooled"],
        "link": counts["linked"] + counts["cited"],
        "activate": counts["activated"],
        "flag": counts["flagged"],
        "associate": 1,
    }


async def test_edges_grow_and_memories_do_not_nor_are_they_used(engine, context):
    first, second, _ = await store_all(engine, context, CACHING)
    before = {m.id: (m.updated_at, m.version, 0, None) for m in await listed(engine, context)}
    assert (await run_checked(engine, context, CYCLE)).counts["linked"] == 3
    (edge,) = await related(engine, context, second)
    assert edge.to_id == first and 0.45 < edge.weight < 1
    assert edge.reason.startswith("similarity 0.") and "shared concepts 4" in edge.reason
    assert "close in time" in edge.reason and "Redis" not in edge.reason
    after = await listed(engine, context)
    assert {m.id: (m.updated_at, m.version, m.use_count, m.last_used_at) for m in after} == before


async def test_a_memory_with_no_link_is_flagged_until_it_gets_one(engine, context, clock):
    lone = await store_all(engine, context, UNRELATED)
    assert (await run(engine, context, CYCLE)).counts["flagged"] == 2
    found = await standing(engine.database, context, clock(), 10)
    assert [each.id for each in found.unlinked] == lone[::-1]
    await store(engine, context, "The Flutter mobile app is released every month")
    assert (await run(engine, context, CYCLE)).counts["flagged"] == 0
    found = await standing(engine.database, context, clock(), 10)
    assert (found.unlinked_count, found.unlinked[0].id) == (1, lone[1])


async def test_a_rare_name_links_across_batches(engine, context, monkeypatch):
    monkeypatch.setattr(discovery, "BATCH", 2)
    first = (await store(engine, context, "invoice_totals is refreshed by a cron job")).id
    await store_all(engine, context, CACHING + UNRELATED)
    last = (await store(engine, context, "Dashboards must not read invoice_totals")).id
    await run_checked(engine, context, CYCLE)
    assert [edge.to_id for edge in await related(engine, context, last)] == [first]


async def test_an_edit_is_looked_at_again_but_a_removed_edge_stays_away(engine, context):
    first, second = await store_all(engine, context, CACHING[:2])
    third = (await store(engine, context, UNRELATED[0])).id
    await run(engine, context, CYCLE)
    await engine.edges.change(context, [], [(await related(engine, context, second))[0].id])
    await engine.editor.edit(context, Edit(id=second, content=f"{CACHING[1]} Really."))
    await engine.editor.edit(context, Edit(id=third, content=CACHING[2]))
    await run_checked(engine, context, CYCLE)
    assert await related(engine, context, second) == []
    assert {edge.to_id for edge in await related(engine, context, third)} == {first, second}


async def test_what_a_run_may_not_see_waits_for_one_that_may(engine, context):
    await store_all(engine, context, CACHING, sensitivity="sensitive")
    before = await state(engine, context)
    member = Caller("member", ADMIN.scopes, None, "internal")
    await engine.runs.add(Context(member, context.project), CYCLE)
    await drain(engine, CYCLE)
    assert await state(engine, context) == before
    assert (await run(engine, context, CYCLE)).counts["linked"] == 3


async def test_the_reflector_waits_for_enough_observations(engine, context, monkeypatch):
    monkeypatch.setattr("memsys.lifecycle.consolidation.abstraction.ENOUGH_OBSERVATIONS", 5)
    observed = await store_all(engine, context, CACHING, origin="inferred")
    await store_all(engine, context, SESSIONS)
    assert (await run(engine, context, CYCLE)).counts["principles"] == 0
    await store_all(engine, context, UNRELATED, origin="inferred")
    assert (await run_checked(engine, context, CYCLE)).counts["principles"] == 1
    (reflection,) = await listed(engine, context, kinds=["reflection"])
    assert await cited_by(engine, context, reflection) == set(observed)
