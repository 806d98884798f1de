"""memory_consolidate, memory_summarize and hippocampal_consolidation."""

import re

import pytest

from tests.support.api import ids
from tests.workflows.consolidation.support import CACHING, SESSIONS, UNRELATED

NOTES = [
    "The billing service retries a payment 3 times. Each retry waits 20 seconds. Nobody likes it.",
    "Payment retries of the billing service are logged to table retry_log for 90 days.",
    "The billing service never retries a payment that the bank declined.",
]


def sources_of(api, id):
    return set(ids(api.call("graph_neighbors", id=id, relation="derived_from")["nodes"]))


def test_a_summary_is_cited_shorter_and_has_no_new_number(api):
    texts = dict(zip(api.store_all(NOTES), NOTES, strict=True))
    api.store_all(UNRELATED)
    before = api.listed()
    found = api.call("memory_summarize", query="billing payment retries")
    assert set(found["source_ids"]) == set(texts) and found["method"] == "extractive"
    assert 0 < len(found["summary"]) < sum(map(len, NOTES)) * 0.61
    assert set(re.findall(r"\d+", found["summary"])) <= {"3", "20", "90"}
    assert [each["text"] for each in found["passages"]] == found["summary"].split("\n")
    assert all(each["text"] in texts[each["source_id"]] for each in found["passages"])
    assert api.listed() == before


def test_a_stored_summary_is_as_secret_and_as_brief_as_its_sources(api):
    sources = [api.store(NOTES[0], sensitivity="restricted"), api.store(NOTES[1], ttl_seconds=900)]
    made = api.get(api.call("memory_summarize", ids=sources, store=True)["id"])
    assert (made["sensitivity"], made["origin"]) == ("restricted", "inferred")
    assert made["expires_at"] <= api.get(sources[1])["expires_at"]
    assert api.call("memory_summarize", ids=sources, store=True)["id"] == made["id"]
    assert sources_of(api, made["id"]) == set(sources) < set(api.listed())


def test_with_nothing_to_summarise_it_says_so(api):
    short = api.store(UNRELATED[0])
    assert api.call("memory_summarize", query="volcano eruptions")["note"] == "no evidence"
    assert api.call("memory_summarize", ids=[short])["note"] == "too short to summarise"


def test_named_memories_climb_a_level_at_a_time_and_are_weighed(api):
    def consolidate(*sources):
        (made,) = api.call("memory_consolidate", ids=sources)["created"]
        assert sources_of(api, made["id"]) == set(sources)
        return made

    fact = consolidate(*api.store_all(CACHING, kind="episode"))
    principle = consolidate(fact["id"], api.store(SESSIONS[0]))
    heuristic = consolidate(principle["id"], other := api.store(SESSIONS[1]))
    assert [m["tags"][1] for m in (fact, principle, heuristic)] == [
        "fact",
        "principle",
        "heuristic",
    ]
    again = api.call("memory_consolidate", ids=[other, principle["id"]])
    assert (again["created"], again["existing"]) == ([], heuristic["id"])
    weighed = api.call("memory_consolidate", operation="weight")["results"]
    assert ids(weighed) == ids([heuristic, principle, fact])
    assert [each["evidence"] for each in weighed] == [5, 4, 3]
    assert 1 > weighed[0]["weight"] > weighed[2]["weight"] > 0


def test_a_project_is_consolidated_and_cycled_by_the_worker(api):
    sources, _ = api.store_all(CACHING), api.store(UNRELATED[0])
    cycle = api.call("hippocampal_consolidation", operation="run_cycle")
    assert list(cycle["phases"]) == ["replay", "extract", "integrate", "prune", "reorganise"]
    assert cycle["phases"]["reorganise"] == {"linked": 3, "flagged": 1}
    (made,) = api.call("memory_consolidate")["created"]
    assert sources_of(api, made["id"]) == set(sources)
    assert api.call("memory_consolidate")["created"] == []
    moved = api.call("hippocampal_consolidation", operation="tier_transfer")
    assert (moved["workflow"], moved["status"]) == ("tier-transfer", "succeeded")
    status = api.call("hippocampal_consolidation", operation="status")
    assert (status["tiers"], status["derived"]) == ({"hot": 5}, {"principle": 1})
    assert [each["content"] for each in status["unlinked"]] == UNRELATED[:1]
    assert status["last_cycle"]["run_id"] == cycle["run_id"]


@pytest.mark.parametrize(
    ("tool", "arguments", "field"),
    [
        ("memory_summarize", {}, "ids"),
        ("memory_summarize", {"query": "x", "max_characters": 3}, "max_characters"),
        ("memory_consolidate", {"ids": []}, "ids"),
        ("memory_consolidate", {"ids": ["0" * 32]}, "ids"),
        ("hippocampal_consolidation", {"operation": "run_cycle", "project": "*"}, "project"),
    ],
)
def test_bad_input_names_its_field(api, tool, arguments, field):
    assert api.refusal(400, tool, **arguments).startswith(f"{field}:")
