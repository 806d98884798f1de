import asyncio

from memsys.observer.transcript import plain_text

ASKED = "Add retries to the order service."
DECISION = "I chose tenacity for the retries."
ISSUE = "We still need to alert on the dead letters."


async def work(talk):
    await talk.log("prompt", f"Hi! {ASKED}")
    await talk.log("tool_call", name="Read", files=["README"], ok=True)
    await talk.log("tool_call", name="Edit", files=["orders/retry.py"], ok=True)
    await talk.log("tool_call", name="Write", files=["locked.py"], ok=False)
    await talk.log("commit", "Retry failed orders", name="3515b5b0aa")
    await talk.log("reply", f"{DECISION}\n\n{ISSUE}")
    await talk.stop()


async def summaries(talk):
    return await talk.memories(tags=["session-summary"])


async def test_a_summary_says_what_happened_and_cites_its_session(talk):
    await work(talk)
    assert await talk.end() == f"{ASKED} (1 decision, 1 changed file, 1 commit, 1 open issue)"
    (summary,) = await summaries(talk)
    assert summary.content.splitlines() == [
        f"Asked: {ASKED}",
        f"Decided: {DECISION}",
        "Changed: orders/retry.py",
        "Committed: 3515b5b Retry failed orders",
        f"Left open: {ISSUE}",
    ]
    assert (summary.kind, summary.session_id) == ("conversation", talk.id)
    assert summary.metadata == {"extractor": "extractive"}
    assert len(await talk.cited(summary)) == 3


async def test_a_resumed_session_updates_its_one_summary(talk):
    await work(talk)
    await asyncio.gather(talk.end(), talk.end(), talk.end())
    (first,) = await summaries(talk)
    assert first.version == 1
    await talk.exchange("Now do the alerting.", "I added an alert on the dead letters.")
    await talk.end()
    (second,) = await summaries(talk)
    assert second.id == first.id
    assert "do the alerting" in second.content and "Left open" not in second.content


async def test_an_empty_or_idle_session_has_none(talk):
    assert await talk.end() is None
    await talk.exchange("hello, how are you?", "Fine, thanks! What would you like to work on?")
    assert await talk.end() is None
    assert await talk.memories() == []


async def test_a_forgotten_decision_stays_out_of_the_summary(talk):
    await work(talk)
    await talk.forget(await talk.memories(kinds=["decision"]))
    await talk.end()
    (summary,) = await summaries(talk)
    assert "tenacity" not in summary.content


async def test_a_long_session_has_a_short_summary(talk):
    for number in range(30):
        await talk.log("prompt", f"Dredge berth {number}. " + "It has silted up badly. " * 40)
        await talk.log("tool_call", name="Edit", files=[f"berths/{number}.py"], ok=True)
    assert len(await talk.end()) < 160
    (summary,) = await summaries(talk)
    assert len(summary.content) < 1600
    for part in ("berth 0.", "berth 29.", "(and 25 more)", "(and 18 more)"):
        assert part in summary.content


async def test_the_plain_text_has_every_word_said_and_none_of_the_clients(talk, engine):
    await work(talk)
    await talk.log("prompt", "<system-reminder>Be brief.</system-reminder>")
    await talk.log("recall", "a query")
    entries = plain_text(await engine.activity.read(talk.context, talk.id)).split(" UTC] ")[1:]
    assert [entry.rpartition("\n\n[")[0] or entry.strip() for entry in entries] == [
        f"User:\nHi! {ASKED}",
        "Read: README",
        "Edit: orders/retry.py",
        "Write (failed): locked.py",
        "Commit 3515b5b0aa: Retry failed orders",
        f"Assistant:\n{DECISION}\n\n{ISSUE}",
    ]
