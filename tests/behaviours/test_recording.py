import json
import time

import pytest

QUESTION = "Why does the nightly invoice export skip the archived customers?"
ANSWER = "The invoice export filters on the is_active column, which archiving clears."
COMMIT = "[main 3515b5b] Round refunds to cents\n 1 file changed"


def line(id, role, text):
    return {"id": id, "role": role, "text": text, "at": time.time()}


async def test_an_exchange_seen_by_hooks_and_in_the_transcript_is_kept_once(api, talk, logged):
    talk.prompt(QUESTION)
    asked, answered = line("u1", "user", QUESTION), line("a1", "assistant", f"{ANSWER}\n")
    talk.stop(ANSWER, {"turns": [asked]})  # the transcript lags
    assert ANSWER in api.hits("which column hides archived customers")[0]["content"]
    talk.send("SessionEnd", {"turns": [asked, answered]})
    assert [row["text"].strip() for row in await logged("prompt", "reply")] == [QUESTION, ANSWER]
    assert len(api.listed(tags=["turn"])) == 2


async def test_the_same_words_in_a_later_turn_are_a_new_event(talk, logged):
    for number in range(2):
        talk.prompt("again")
        turns = [line(f"u{number}", "user", "again"), line(f"a{number}", "assistant", "Done.")]
        talk.stop("Done.", {"turns": turns})
    assert [row["kind"] for row in await logged("prompt", "reply")] == ["prompt", "reply"] * 2


def test_the_transcript_alone_is_enough(api, talk):
    talk.send("Transcript", {"turns": [line("a1", "assistant", ANSWER)]})
    assert "context" not in talk.stop("")
    assert ANSWER in api.hits("is_active")[0]["content"]


async def test_switches_stop_their_captures(api, converse, logged):
    quiet = ["response", "tool-chain", "conversation", "observer", "summary", "commit-nudge"]
    talk = converse(off=[*quiet, "pre-compact"])
    talk.prompt("We decided to use Kafka for the order events")
    talk.run("git commit -m x", COMMIT)
    talk.stop(ANSWER, {"turns": [line("a1", "assistant", ANSWER)]})
    talk.send("PreCompact")
    talk.end()
    assert [row["kind"] for row in await logged()] == ["prompt", "compaction", "session_end"]
    assert api.listed() == []


async def test_the_text_of_a_memory_stays_out_of_the_log(api, talk, logged):
    talk.call_own_tool(api, "memory_store", content="The vault code is in the blue binder")
    talk.call_own_tool(api, "memory_list")
    assert len(await logged("tool_call")) == 2
    assert "binder" not in str([dict(row) for row in await logged()])


@pytest.mark.parametrize(("last_run", "ok"), [("fail", False), ("run", True), (None, None)])
async def test_the_outcome_follows_the_tests_and_not_the_reply(talk, logged, last_run, ok):
    talk.prompt("Please fix the rounding of refunds")
    talk.run("pytest")
    talk.edit("refunds.py")
    if last_run:
        getattr(talk, last_run)("pytest", "")
    talk.run("git status")
    talk.stop("All done, everything works!")
    talk.stop("Really.", stop_hook_active=True)
    (outcome,) = await logged("outcome")
    assert (outcome["name"], outcome["ok"], outcome["files"]) == ("fix", ok, ["refunds.py"])


def test_the_working_state_is_in_the_brief_after_a_compaction(talk):
    talk.prompt("Move the refund worker to the new queue")
    talk.edit("workers/refund.py")
    todos = [{"content": "Drain the old queue", "status": "pending"}]
    talk.after("TodoWrite", todos=[*todos, {"content": "Read it", "status": "completed"}])
    talk.fail("pytest tests/test_refund.py", "1 failed")
    assert not {"context", "block"} & talk.send("PreCompact").keys()
    brief = talk.start("compact")
    for part in ("new queue", "workers/refund.py", "Drain the old", "tests/test_refund.py"):
        assert part in brief
    assert "Read it" not in brief


async def test_a_commit_is_logged_and_a_note_suggested_once_a_turn(talk, logged):
    talk.prompt("Commit this")
    assert talk.fail("git commit -m 'Broken'", "nothing to commit, working tree clean") == ""
    assert talk.run("git commit -qm 'Broken' || true", "nothing to commit") == ""
    assert talk.run("git log --format='[main %h] %s' --grep commit", COMMIT) == ""
    assert "memory_store" in talk.run("git add -A && git commit -m 'Round refunds'", COMMIT)
    assert talk.run('git commit -q -m "Tidy imports"') == ""
    commits = [(row["name"], row["text"]) for row in await logged("commit")]
    assert commits == [("3515b5b", "Round refunds to cents"), (None, "Tidy imports")]
    assert "block" not in talk.stop()


def test_holding_stop_for_a_note_is_opt_in_and_never_loops(api, converse):
    talk, diligent = converse("commit-block"), converse("commit-block")
    for each in (talk, diligent):
        each.prompt("Commit this")
        each.run("git commit -m x", COMMIT)
    assert "block" not in talk.stop(stop_hook_active=True)
    assert "memory_store" in talk.stop()["block"]
    assert "block" not in talk.stop()
    diligent.call_own_tool(api, "memory_store", content="Refunds are rounded half up")
    assert "block" not in diligent.stop()


def test_notifications_are_opt_in_and_never_stale(converse):
    waiting = {"message": "Claude needs your permission"}
    assert converse().send("Notification", **waiting)["actions"] == []
    talk = converse("notify")
    (action,) = talk.send("Notification", **waiting)["actions"]
    assert (action["text"], action["long"]) == (waiting["message"], False)
    assert talk.send("Notification", {"at": time.time() - 3600}, **waiting)["actions"] == []
    talk.send("UserPromptSubmit", {"at": time.time() - 600}, prompt="Rebuild the index")
    (action,) = talk.stop()["actions"]
    assert (action["text"], action["long"]) == ("Finished: Rebuild the index", True)


def test_the_end_gives_a_summary_and_only_the_files_that_have_a_place(api, talk):
    talk.send("UserPromptSubmit", {"at": 1_767_222_000}, prompt=QUESTION)  # 23:00 UTC, 31 December
    talk.stop(ANSWER)
    assert talk.end()["actions"] == []
    (summary,) = api.call("memory_list", tags=["session-summary"])["results"]
    assert talk.id in json.dumps(summary)
    places = {"places": ["vault", "export"], "utc_offset": 7200}
    note, export = talk.send("SessionEnd", places)["actions"]
    assert (note["type"], note["date"], note["session_id"]) == ("vault_note", "2026-01-01", talk.id)
    assert "invoice export" in note["text"]
    assert QUESTION in export["text"] and ANSWER in export["text"]
