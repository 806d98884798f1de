import asyncio
from datetime import timedelta

import asyncpg
import pytest

from tests.engine.observer.talk import EVERYTHING
from tests.support.engines import recall, store

QUESTION = "Which queue should the order service use?"
DECISION = "We decided to use RabbitMQ for the order queue, because it has delayed retries."
PREFERENCE = "Always run the linter before a commit."


async def test_what_was_said_is_recallable_after_its_stop(talk, engine, context):
    await talk.exchange("hi!", "Hello! How can I help?")
    await talk.exchange(QUESTION, f"Let me check the config. {DECISION}")
    prompt, reply = await talk.memories(tags=["turn"])
    assert (prompt.content, prompt.source) == (QUESTION, "conversation:user")
    assert (reply.content, reply.source) == (DECISION, "conversation:assistant")
    events = await engine.activity.read(context, talk.id)
    assert [prompt.occurred_at, reply.occurred_at] == [event.at for event in events[2:]]
    assert {(m.kind, m.session_id) for m in (prompt, reply)} == {("conversation", talk.id)}
    assert await talk.cited(prompt) == [QUESTION]
    assert reply.id in (await recall(engine, context, "message broker for orders"))[0]


async def test_a_decision_is_inferred_quotes_its_turn_and_is_in_the_next_brief(talk, engine):
    await talk.exchange(QUESTION, DECISION)
    (decision,) = await talk.inferred()
    assert (decision.kind, decision.origin, decision.content) == ("decision", "inferred", DECISION)
    assert decision.metadata == {
        "speaker": "assistant",
        "quote": DECISION,
        "extractor": "extractive",
    }
    assert await talk.cited(decision) == [DECISION]
    assert "RabbitMQ" in (await engine.briefer.brief(talk.context)).text


async def test_an_exchange_read_many_times_and_at_once_is_stored_once(talk, engine):
    await talk.log("prompt", PREFERENCE)
    await talk.log("reply", DECISION)
    await asyncio.gather(*(talk.stop() for _ in range(4)))
    await talk.stop()
    assert sorted(await talk.contents()) == [PREFERENCE, PREFERENCE, DECISION, DECISION]
    assert (await engine.proposals.inbox(talk.context)).pending == 1


async def test_a_proposal_that_fails_to_be_written_comes_with_the_next_reading(talk, engine):
    await talk.log("prompt", PREFERENCE)
    refuse = f"CHECK (change ->> 'session_id' <> '{talk.id}')"
    await engine.database.execute(f"ALTER TABLE proposals ADD CONSTRAINT fault {refuse}")
    try:
        with pytest.raises(asyncpg.CheckViolationError):
            await talk.stop()
    finally:
        await engine.database.execute("ALTER TABLE proposals DROP CONSTRAINT fault")
    await talk.stop()
    assert await talk.contents() == [PREFERENCE, PREFERENCE]
    assert (await engine.proposals.inbox(talk.context)).pending == 1


async def test_a_long_conversation_keeps_its_order(talk, engine):
    at = talk.clock()
    said = [f"Berth {number} is dredged" for number in range(60)]
    for text in said:
        await talk.log("prompt", text, at)
    await talk.stop()
    rows = await engine.database.fetch(
        "SELECT content FROM memories WHERE session_id = $1 ORDER BY position", talk.id
    )
    assert [content for (content,) in rows] == said


async def test_a_decision_that_the_assistant_confirms_is_one_memory(talk):
    await talk.exchange(
        "Let's go with RabbitMQ for the order queue.", "Decision: the order queue uses RabbitMQ."
    )
    assert [memory.source for memory in await talk.inferred()] == ["conversation:user"]


async def test_a_return_to_an_earlier_choice_is_the_latest_word(talk):
    await talk.exchange("Let's go with RabbitMQ for the queue.")
    await talk.exchange("Switching to Kafka for the queue.")
    await talk.exchange("We decided on RabbitMQ for the queue.")
    assert (await talk.inferred())[-1].content == "We decided on RabbitMQ for the queue."


async def test_what_the_assistant_stored_itself_is_not_inferred_again(talk, engine, context):
    await talk.log("prompt", QUESTION)
    await store(engine, context, "The order queue is RabbitMQ, which has delayed retries")
    await talk.log("reply", DECISION)
    await talk.stop()
    assert await talk.inferred() == []


@pytest.mark.parametrize("only", sorted(EVERYTHING))
async def test_each_behaviour_has_its_switch(talk, engine, only):
    await talk.exchange(PREFERENCE, wanted={only})
    made = {
        "conversation": len(await talk.memories(tags=["turn"])),
        "observer": len(await talk.inferred()),
        "user-model": (await engine.proposals.inbox(talk.context)).pending,
    }
    assert made == dict.fromkeys(EVERYTHING, 0) | {only: 1}


async def test_a_shown_memory_is_not_captured_again_but_a_changed_value_is(talk, engine, context):
    shown = await store(
        engine,
        context,
        "Decision: the staging database listens on port 5433",
        occurred_at=talk.clock() - timedelta(days=3),
    )
    await talk.log("recall", memory_ids=[shown.id])
    await talk.exchange("ok", "We decided that the staging database runs on port 5433.")
    assert len(await talk.memories()) == 1
    changed = "We decided that the staging database runs on port 6000."
    await talk.exchange("ok", changed)
    assert (await talk.contents())[1:] == [changed, changed]


@pytest.mark.parametrize(
    "call",
    [
        {"name": "Bash", "text": "cat NOTES", "output": f"Minutes\n{DECISION}\nLunch followed"},
        {"name": "Bash", "text": "cat NOTES", "output": "order queue: RabbitMQ (final)"},
        {"name": "WebFetch", "text": "https://example.com", "output": "Only the page's opening"},
        {"name": "mcp__wiki__get_page", "output": "Only the page's opening"},
        {"name": "Agent", "text": "Research brokers"},
        {"name": "Read", "files": ["vendor/README.md"]},
    ],
)
async def test_what_the_assistant_only_relays_is_a_turn_but_no_decision(talk, call):
    await talk.exchange("What do the notes have?", f"{DECISION} {PREFERENCE}", **call)
    assert len(await talk.memories(tags=["turn"])) == 2
    assert await talk.inferred() == []
    assert "Decided" not in "".join([await talk.end(), *await talk.contents()])


async def test_a_pasted_decision_stays_out_when_the_assistant_repeats_it(talk):
    await talk.exchange(f"Summarise this email:\n\nDear customer. {DECISION}", DECISION)
    assert await talk.inferred() == []


@pytest.mark.parametrize(
    ("reply", "call"),
    [
        (DECISION, {"name": "Bash", "text": "pytest", "output": "3 passed"}),
        (DECISION, {"name": "Edit", "files": ["adr.md"], "output": DECISION}),
        (DECISION, {"name": "Read", "files": ["orders.py"]}),
        ("I chose RabbitMQ for the order queue.", {"name": "WebFetch", "output": "On brokers"}),
    ],
)
async def test_the_assistants_own_decision_counts_after_a_tool_call(talk, reply, call):
    await talk.exchange(QUESTION, reply, **call)
    assert [memory.content for memory in await talk.inferred()] == [reply]


async def test_a_subagents_prompt_is_not_the_users_word(talk):
    await talk.log("prompt", PREFERENCE, agent_id="helper")
    await talk.stop()
    assert await talk.memories() == []


@pytest.mark.parametrize("purge", [False, True])
async def test_forgotten_text_does_not_come_back(talk, engine, purge):
    await talk.exchange(f"{PREFERENCE} {DECISION}")
    await talk.end()
    await talk.forget(await talk.memories(), purge)
    await talk.stop()
    assert await talk.end() is None
    assert await talk.memories() == []
    assert (await engine.proposals.inbox(talk.context)).pending == 0


async def test_words_that_arrive_after_they_were_forgotten_stay_out(talk, engine, context):
    spooled_at = talk.clock()
    await talk.forget([await store(engine, context, DECISION)])
    await talk.log("prompt", f"{DECISION} The importer skips blank rows.", spooled_at)
    await talk.stop()
    assert await talk.contents() == ["The importer skips blank rows."]
    await talk.next().exchange(DECISION)  # said anew
    assert [memory.content for memory in await talk.inferred()] == [DECISION]


async def test_a_change_of_plan_is_no_request_to_forget(talk):
    change = "Forget the old plan, the staging host is kestrel-7."
    await talk.exchange("Forget the vault code 7714.")
    await talk.exchange(change)
    assert await talk.contents(tags=["turn"]) == [change]


async def test_the_exchange_that_forgets_something_is_not_kept(talk):
    await talk.exchange(
        "Drop the memory that the vault code is 7714.",
        "I removed the memory about the vault code 7714.",
        name="mcp__plugin_memsys_memory__memory_forget",
    )
    await talk.exchange(QUESTION)
    assert await talk.contents() == [QUESTION]


@pytest.mark.parametrize(
    ("prompt", "importance"), [(PREFERENCE, 3), ("No, never edit the vendored files.", 5)]
)
async def test_accepting_a_proposal_confirms_the_inferred_memory(talk, engine, prompt, importance):
    await talk.exchange(prompt, "I prefer small functions. Always validate the input.")
    (guess,) = await talk.inferred()
    (proposal,) = (await engine.proposals.inbox(talk.context)).proposals
    await engine.decider.accept(talk.context, proposal.id)
    (confirmed,) = await talk.inferred()
    assert (confirmed.id, confirmed.origin) == (guess.id, "user-confirmed")
    assert confirmed.importance == importance


async def test_an_open_issue_closes_when_a_later_session_reports_it_fixed(talk):
    await talk.exchange("ok", "The refactor is done, but `test_checkout_timeout` is still failing.")
    await talk.exchange("TODO: paginate the audit export.")
    later = talk.next()
    await later.exchange("ok", "`test_login_timeout` now passes. The audit export is not fixed.")
    assert len(await talk.memories(tags=["open-issue"])) == 2
    await later.exchange("ok", "`test_checkout_timeout` now passes.")
    assert await talk.contents(tags=["open-issue"]) == ["TODO: paginate the audit export."]


async def test_trouble_in_the_middle_of_the_work_is_no_open_issue(talk):
    await talk.log("reply", "The checkout test is still failing.")
    await talk.log("tool_call", name="Edit", files=["checkout.py"], ok=True)
    await talk.log("reply", "The refund test is still failing.")
    await talk.stop()
    assert await talk.contents(tags=["open-issue"]) == ["The refund test is still failing."]
