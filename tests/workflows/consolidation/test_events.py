"""The workflows that read the activity log."""

import asyncio

import pytest

from memsys.behaviours.wire import Reports
from memsys.lifecycle.consolidation import transcripts
from memsys.model.access import ADMIN, Caller, Context
from memsys.model.graph import NewEdge
from memsys.model.requests import Edit
from tests.engine.observer.talk import Talk
from tests.support.conversation import Conversation
from tests.support.engines import recall, store
from tests.support.runs import run, run_checked
from tests.workflows.consolidation.support import around, forget, listed

READ, CAUSES = "session-transcript-extraction", "causal-pattern-extraction"
SYNC = "session-recording-sync"
DECISION = "We decided on Valkey for the sessions."
ERROR = "ModuleNotFoundError: No module named 'yaml'"


@pytest.fixture
def talk(engine, context, clock, monkeypatch):
    """The server's own loop would read its messages at a moment of its choosing."""

    async def none(for_at_least):
        return []

    monkeypatch.setattr(engine.sessions, "neglected", none)
    return Talk(engine, context, clock)


async def end(talk):
    await talk.engine.sessions.mark(talk.context, talk.id, "ended_at", talk.clock())


async def repair(talk, fix="pip install pyyaml"):
    await talk.log("tool_call", "python app.py", name="Bash", ok=False, output=ERROR)
    for command in (fix, "python app.py"):
        await talk.log("tool_call", command, name="Bash", ok=True)
    await end(talk)


async def told_on_failure(engine, context, clock):
    call = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "error": ERROR}
    later = Conversation(None, context.project)
    report = later.report("PostToolUseFailure", {"at": clock().timestamp()}, **call)
    reports = Reports(events=[report], budget_ms=60_000)
    return (await engine.behaviours.handle(ADMIN, reports)).results[0].context or ""


async def test_each_message_is_read_once(engine, context, talk, monkeypatch):
    monkeypatch.setattr(transcripts, "MESSAGES_PER_STORE", 2)
    for text in (DECISION, "I prefer tabs over spaces.", "The queue drains at noon"):
        await talk.log("prompt", text)
    await talk.next().log("prompt", "Backups go to the basement server")
    assert (await run(engine, context, READ)).counts["read"] == 0  # they may still be under way
    dry = await run(engine, context, READ, dry_run=True, idle_minutes=0)
    record = await run_checked(engine, context, READ, idle_minutes=0)
    assert dry.counts == record.counts == {"read": 4, "stored": 6, "reinforced": 0, "proposed": 1}
    (decision,) = await talk.memories(kinds=["decision"])
    assert await talk.cited(decision) == [DECISION]
    await talk.stop()
    assert len(await talk.memories()) == 6


async def test_a_server_that_reads_first_leaves_the_run_nothing(engine, context, talk, monkeypatch):
    await talk.log("prompt", DECISION)
    await end(talk)
    harvest, harvested, may_go_on = engine.observer.harvest, asyncio.Event(), asyncio.Event()

    async def held_up(*arguments):
        made = await harvest(*arguments)
        if not harvested.is_set():
            harvested.set()
            await may_go_on.wait()
        return made

    monkeypatch.setattr(engine.observer, "harvest", held_up)
    running = asyncio.create_task(run(engine, context, READ))
    await harvested.wait()
    await talk.stop()
    may_go_on.set()
    assert not any((await running).counts.values())
    assert await talk.contents() == [DECISION, DECISION]


async def test_a_session_keeps_its_switches_and_its_ceiling(engine, context, talk, clock):
    member = Context(Caller("member", frozenset({"write"}), None, "public"), context.project)
    talk = Talk(engine, member, clock)
    talk.switches = {"conversation": False}
    await talk.log("prompt", DECISION)
    await run(engine, context, READ, idle_minutes=0)
    assert [(m.kind, m.sensitivity) for m in await talk.memories()] == [("decision", "public")]


async def test_an_undo_brings_back_nothing_that_was_forgotten(engine, context, talk):
    await talk.log("prompt", DECISION)
    record = await run(engine, context, READ, idle_minutes=0)
    await talk.forget(await talk.memories(kinds=["decision"]))
    assert "read" in [left.action for left in (await engine.undoer.undo(ADMIN, record.run_id)).left]
    await run(engine, context, READ, idle_minutes=0)
    assert await talk.memories() == []


async def test_a_failure_is_linked_to_each_fix_and_the_hook_serves_it(engine, context, talk, clock):
    await repair(talk)
    await repair(talk.next(), "uv sync")
    assert await told_on_failure(engine, context, clock) == ""
    record = await run_checked(engine, context, CAUSES)
    assert record.counts == {"fixes": 2, "failures": 1, "resolved": 2}
    (failure,) = await listed(engine, context, tags=["failure"])
    assert failure.content == f"`python app.py` failed with: {ERROR}."
    fixes = (await around(engine, context, failure.id, "resolved_by")).nodes
    assert {fix.id for fix in fixes} == {m.id for m in await talk.memories(tags=["error-fix"])}
    told = await told_on_failure(engine, context, clock)
    assert "pip install pyyaml" in told and str(failure.id)[:8] not in told


async def test_the_hook_serves_a_fix_that_a_person_linked(engine, context, talk, clock):
    await repair(talk)
    await engine.behaviours._parts.fixes.learn(context, talk.id, clock(), True)
    assert (await run(engine, context, CAUSES)).counts == {"fixes": 0, "failures": 1, "resolved": 1}
    (failure,) = await listed(engine, context, tags=["failure"])
    better = await store(engine, context, "Enter the devcontainer first")
    edge = NewEdge(from_id=failure.id, to_id=better.id, relation="resolved_by")
    await engine.edges.change(context, [edge], [])
    assert "devcontainer" in await told_on_failure(engine, context, clock)


async def test_no_fix_is_learned_against_the_users_will(engine, context, talk):
    off = talk.next()
    off.switches = {"error-fix": False}
    await repair(off, "uv sync")
    await repair(talk)
    assert (await run(engine, context, CAUSES)).counts["fixes"] == 1
    await forget(engine, context, (await talk.memories(tags=["error-fix"]))[0].id)
    await talk.log("tool_call", "make", name="Bash", ok=False, output="error: no rule for it")
    await end(talk)
    assert not any((await run(engine, context, CAUSES)).counts.values())


async def test_an_archived_session_is_cold_and_replays_in_order(engine, context, talk):
    await talk.exchange(DECISION, "The cluster has three shards.", name="Bash", output="3 shards")
    await end(talk)
    live, off = talk.next(), talk.next()
    off.switches = {"archive": False}
    for other in (live, off):
        await other.exchange("Invoices are sent on Fridays")
    await end(off)
    asked, answered = await talk.memories(tags=["turn"], session_id=talk.id)
    await engine.editor.edit(context, Edit(id=asked.id, pinned=True))
    events = await engine.activity.read(context, talk.id)
    assert (await run_checked(engine, context, SYNC)).counts == {"sessions": 1, "chilled": 1}
    assert [m.id for m in await talk.memories() if m.tier == "cold"] == [answered.id]
    assert len(events) == 3 and await engine.activity.read(context, talk.id) == events
    assert answered.id in (await recall(engine, context, "how many shards"))[0]


async def test_the_transcript_of_a_crashed_session_is_kept(engine, context, talk, clock):
    await talk.exchange(DECISION)
    clock.advance(days=2)
    assert (await run(engine, context, SYNC)).counts["sessions"] == 1
    clock.advance(days=40)
    while await engine.retention.sweep():
        pass
    assert [e.text for e in await engine.activity.read(context, talk.id)] == [DECISION, "Done."]
