"""Undoing a decision that changed edges, or whose memories a job has moved since."""

import pytest

from memsys.errors import Conflict
from memsys.guidance.proposal_kinds import KINDS, ProposalKind
from memsys.guidance.proposals import NewProposal, propose
from memsys.memories import records
from memsys.model.graph import NewEdge
from memsys.model.requests import Edit, NewMemory
from memsys.runs.changes import Link, link, unlink
from tests.support.engines import recall, store_all
from tests.support.runs import run, state

TABS = "Indent Makefiles with tabs"


async def accepted(engine, context):
    memory = NewMemory(content=TABS, kind="decision")
    proposal = await engine.proposals.propose_memory(context, memory, "The user said so", [])
    return await engine.decider.accept(context, proposal.id)


async def test_a_jobs_change_of_tier_and_stage_does_not_prevent_an_undo(engine, context, clock):
    proposal = await accepted(engine, context)
    clock.advance(days=31)
    counts = (await run(engine, context, "active-pruning")).counts
    assert (counts["staged"], counts["demoted"]) == (1, 1)
    await engine.decider.undo(context, proposal.id)
    assert (await recall(engine, context, TABS))[0] == []


async def test_a_persons_change_of_tier_does(engine, context):
    proposal = await accepted(engine, context)
    await engine.editor.edit(context, Edit(id=proposal.memory_id, tier="cold"))
    with pytest.raises(Conflict, match="changed since"):
        await engine.decider.undo(context, proposal.id)


async def test_an_undo_takes_back_edges_made_and_removed(engine, context, monkeypatch):
    ids = await store_all(engine, context, ["The ferry leaves at dawn", "Cranes lift containers"])
    await engine.edges.change(context, [NewEdge(from_id=ids[0], to_id=ids[1])], [])
    before = (await state(engine, context))["edges"]

    async def relink(turn, change):
        await unlink(turn, [before[0]["id"]])
        await link(turn, [Link(*keys, "caused_by")])

    monkeypatch.setitem(KINDS, "relink", ProposalKind(lambda change: "Relink them", relink))
    async with engine.keeper.turn(context) as turn:
        rows = await records.find(turn.change.connection, context, ids, "ids")
        keys = [row["key"] for row in rows.values()]
        new = NewProposal("relink", b"1", {}, "", [], "internal", None, keys)
        id = (await propose(turn, new)).id
    assert [memory.id for memory in (await engine.proposals.show(context, id)).memories] == ids
    for _ in range(2):
        await engine.decider.accept(context, id)
        edges = (await state(engine, context))["edges"]
        assert [edge["relation"] for edge in edges if not edge["removed_at"]] == ["caused_by"]
        await engine.decider.undo(context, id)
        assert (await state(engine, context))["edges"] == before
