from datetime import datetime

import pytest

TASK = "Upgrade the payment gateway client to version 4"


def test_an_episodes_figures_come_from_the_events_in_its_span(api, converse):
    talk, bystander = converse(), converse()
    talk.edit("before.py")
    id = api.call("episode", operation="start", task=TASK)["id"]
    talk.edit("gateway.py")
    bystander.edit("elsewhere.py")
    talk.fail("pytest", "1 failed")
    assert api.call("episode", operation="update", id=id, note="v4 wants cents")["tools"]
    talk.edit("money.py")
    talk.run("pytest")
    done = api.call("episode", operation="complete", id=id)
    talk.edit("after.py")
    assert api.call("episode", operation="get", id=id) == done
    assert (done["files"], done["tools"]) == (["gateway.py", "money.py"], {"Edit": 2, "Bash": 2})
    assert (done["outcome"], done["failed_calls"], done["agents"]) == ("success", 1, ["main"])
    start, end = (datetime.fromisoformat(done[name]) for name in ("started_at", "ended_at"))
    assert done["duration_seconds"] == pytest.approx((end - start).total_seconds(), abs=0.001)
    assert api.call("episode", operation="search", query="gateway cents")["results"] == [done]
    assert "already complete" in api.refusal(409, "episode", operation="complete", id=id)


def test_an_episode_with_no_events_claims_nothing_and_a_second_attempt_is_its_own(api):
    first, second = (api.call("episode", operation="start", task=TASK)["id"] for _ in range(2))
    assert first != second
    done = api.call("episode", operation="complete", id=first)
    assert (done["outcome"], done["tools"], done["files"]) == ("unknown", {}, [])
    assert "no episode" in api.refusal(400, "episode", operation="get", id=api.store("a fact"))
    assert api.refusal(400, "episode", operation="start").startswith("task: is missing")


def test_a_turn_becomes_one_trajectory_in_order_with_its_failures(api, converse):
    for talk in (converse(), converse(off=["trajectory"])):
        talk.prompt(f"{TASK} for {talk.id}")
        talk.fail("pytest", "1 failed")
        talk.edit("gateway.py")
        talk.run("pytest")
        talk.stop()
        talk.stop()
    (run,) = api.call("trajectory", operation="recall", task="update the gateway")["results"]
    steps = [(step["tool"], step["input"], step["ok"]) for step in run["steps"]]
    assert steps == [
        ("Bash", "pytest", False),
        ("Edit", "gateway.py", True),
        ("Bash", "pytest", True),
    ]
    assert run["outcome"] == "success"


def test_an_unhelpful_vote_lowers_a_trajectory(api):
    def ranked():
        return [
            run["id"] for run in api.call("trajectory", operation="recall", task=TASK)["results"]
        ]

    for steps in (["Read", "Edit"], [{"tool": "Bash", "input": "npm update", "ok": True}]):
        api.call("trajectory", operation="store", task=TASK, steps=steps, outcome="success")
    best, second = ranked()
    assert api.call("trajectory", operation="feedback", id=best, helpful=False)["unhelpful"] == 1
    assert ranked() == [second, best]


def test_each_session_has_its_own_record_of_hooks_and_recalls(api, converse):
    ledger = api.store("The ledger service keeps all amounts as integer cents, never as floats")
    app = api.store("The mobile app is built with Flutter")
    one, two = converse(), converse()
    one.prompt("Should the ledger service keep amounts as floats or integer cents?")
    trace_id = two.call_own_tool(api, "memory_recall", query="Flutter", limit=1)["trace_id"]
    first, latest = api.call("session_recalled", session_id=one.id), api.call("session_recalled")
    assert (first["ids"], first["traces"][0]["by"]) == ([ledger], "prompt-recall")
    assert (latest["ids"], [t["trace_id"] for t in latest["traces"]]) == ([app], [trace_id])
    api.forget(ledger)
    assert api.call("session_recalled", session_id=one.id)["ids"] == []


def test_feedback_takes_only_the_ids_of_its_trace(api):
    shown, other = api.store_all(["The mobile app is built with Flutter", "Lunch is at noon"])
    trace = {"trace_id": api.call("memory_recall", query="Flutter", limit=1)["trace_id"]}
    assert other in api.refusal(400, "memory_trace_feedback", **trace, used=[shown, other])
    assert api.call("memory_trace_feedback", **trace, used=[shown])["used"] == [shown]
    changed = api.call("memory_trace_feedback", **trace, ignored=[shown])
    assert (changed["used"], changed["ignored"]) == ([], [shown])
    api.refusal(404, "memory_trace_feedback", **trace, used=[shown], project="another")
    assert "session_id" in api.refusal(400, "session_recalled")
