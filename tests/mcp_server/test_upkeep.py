"""The tools of the lifecycle, as a client calls them."""

import pytest

from tests.support.api import ids
from tests.support.conversation import Conversation

FERRY, CRANES = "The ferry leaves at dawn", "Cranes lift containers"
VALUE = "I value honest error messages over reassuring ones."
LUNCH = "I had a cheese sandwich for lunch."


def pending(api):
    return api.call("memory_proposals", operation="list")["proposals"]


def test_verifying_lifts_a_memory_over_its_stale_twin(api):
    older = api.store(FERRY, kind="conversation", occurred_at="2020-01-01")
    newer = api.store(FERRY, kind="conversation", occurred_at="2020-06-01")
    assert api.recall(FERRY, track_use=False) == [newer, older]
    assert api.call("memory_verify", id=older)["lifecycle"] == "active"
    assert api.recall(FERRY, track_use=False) == [older, newer]


def test_a_promoted_memory_keeps_its_id_and_a_pin_makes_it_hot(api):
    id = api.store(FERRY)
    for tier in ("hot", "warm", "cold"):
        api.call("memory_promote", id=id, tier=tier)
        assert [(hit["id"], hit["tier"]) for hit in api.hits(FERRY)] == [(id, tier)]
    pinned = api.call("pin_memory", id=id)
    assert (pinned["pinned"], pinned["tier"]) == (True, "hot")
    assert not api.call("pin_memory", id=id, pinned=False)["pinned"]


@pytest.mark.parametrize("operation", ["identify", "execute"])
def test_unknown_or_empty_criteria_select_nothing(api, operation):
    id = api.store(FERRY, importance=1)
    for criteria in (None, {}, {"tags": [], "idle_days": None}):
        reply = api.call("memory_prune", operation=operation, criteria=criteria)
        assert (reply["results"], reply["run"]) == ([], None) and "nothing" in reply["note"]
    criteria = {"idle": 0, "max_importance": 5}
    assert "idle_days" in api.refusal(400, "memory_prune", operation=operation, criteria=criteria)
    assert (api.get(id)["tier"], pending(api)) == ("hot", [])


def test_pruning_demotes_and_proposes_what_it_identified(api, holder):
    minor = api.store(FERRY, importance=1)
    spared = api.store("Run make dock to moor", importance=1, kind="procedure")
    other = api.store(CRANES)
    criteria = {"max_importance": 2, "idle_days": 0, "max_uses": 0}
    reader = holder(scopes=["read"])
    assert ids(reader.call("memory_prune", operation="identify", criteria=criteria)["results"]) == [
        minor
    ]
    reader.refusal(403, "memory_prune", operation="execute", criteria=criteria)
    for asked, words in (({"id": spared}, "never pruned"), ({"criteria": criteria}, "not due")):
        (explained,) = api.call("memory_prune", operation="explain", **asked)["results"]
        assert words in explained["reason"]
    counts = api.call("memory_prune", operation="execute", criteria=criteria)["run"]["counts"]
    assert (counts["demoted"], counts["to_archive"]) == (1, 1)
    assert [api.get(id)["tier"] for id in (minor, spared, other)] == ["cold", "hot", "hot"]
    (proposal,) = pending(api)
    assert [memory["content"] for memory in proposal["memories"]] == [FERRY]
    assert api.recall(FERRY)[0] == minor


def test_the_digest_proposes_a_value_and_not_a_lunch_and_stores_neither(api):
    said = f"{LUNCH} {VALUE} Do I value speed over safety? I value it."
    digest = api.call("memory_digest", text=said)
    (proposal,) = digest["proposals"]
    assert proposal["summary"].endswith(VALUE) and api.listed() == []
    assert (digest["method"], digest["upkeep"]["status"]) == ("extractive", "succeeded")
    assert "Inbox: 1 " in digest["brief"]["text"]
    api.call("memory_proposals", operation="reject", id=proposal["id"])
    assert api.call("memory_digest", text=said)["proposals"] == []


def test_the_digest_reads_the_users_captured_turns(api, server):
    talk = Conversation(server.http, api.project)
    talk.prompt(f"{LUNCH} {VALUE} I prefer squash merges over merge commits.")
    talk.stop("I value tidy imports above everything else in a module.")
    (earlier,) = pending(api)
    api.call("memory_proposals", operation="reject", id=earlier["id"])
    assert api.call("memory_digest", session_id="another")["proposals"] == []
    (proposal,) = api.call("memory_digest", session_id=talk.id)["proposals"]
    assert proposal["summary"].endswith(VALUE)
    api.forget(proposal["memory_id"], purge=True)
    assert pending(api) == []


def test_the_digest_lists_gaps_and_unlinked_memories(api):
    ferry = api.store(FERRY)
    api.recall("who approves refunds", kinds=["decision"])
    api.recall("which font does the logo use")
    api.recall("when does the ferry leave")
    trace_id = api.call("memory_recall", query="ferry fares")["trace_id"]
    api.call("memory_trace_feedback", trace_id=trace_id, ignored=[ferry])
    lone, *linked = api.store_all([CRANES, "Tides turn twice", "Pilots board early"])
    api.link(linked)
    digest = api.call("memory_digest")
    gaps = {gap["query"]: gap["why"] for gap in digest["gaps"]}
    assert gaps == {
        "who approves refunds": "nothing found",
        "which font does the logo use": "only weak matches",
        "ferry fares": "every result was ignored",
    }
    assert digest["unlinked"] == [lone]
