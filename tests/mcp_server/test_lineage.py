"""memory_trace, memory_impact and memory_provenance."""

import hashlib

from tests.support.api import ids
from tests.support.conversation import Conversation

STORY = ["A disk filled", "Postgres stopped", "Orders were lost", "We replayed the queue"]


def test_a_planted_chain_returns_in_order(api):
    disk, stop, loss, replay, aside = api.store_all([*STORY, "The office moved"])
    api.link((stop, disk), (loss, stop), relation="caused_by")
    api.link((loss, replay), relation="resolved_by")
    api.link((loss, aside))
    for start in (disk, loss, replay):
        assert api.call("memory_trace", id=start)["chain"] == [disk, stop, loss, replay]
    found = api.call("memory_trace", id=loss, limit=1)
    assert (ids(found["causes"]), ids(found["effects"])) == ([stop], [replay])
    assert found["truncated"]
    api.forget(stop)
    assert api.call("memory_trace", id=loss)["chain"] == [loss, replay]


def test_impact_lists_the_grandchild_and_not_the_parent(api):
    parent, own, child, grandchild = api.store_all(STORY)
    api.link((own, parent), (child, own), relation="derived_from")
    api.link((child, grandchild), (grandchild, own), relation="supports")  # a circle
    nodes = api.call("memory_impact", id=own)["nodes"]
    assert [(node["id"], node["depth"]) for node in nodes] == [(child, 1), (grandchild, 2)]
    assert ids(api.call("memory_impact", id=own, depth=1)["nodes"]) == [child]


def test_a_summary_leads_to_its_source_event(api):
    talk, said = Conversation(api.http, api.project), "The refund worker drains the old queue first"
    talk.prompt(said)
    talk.stop("The drain of the old queue takes about ten minutes on a busy day.")
    summary = api.call("memory_summarize", session_id=talk.id, store=True)["id"]
    found = api.call("memory_provenance", id=summary)
    events = [event for source in found["sources"] for event in source["events"]]
    assert ("prompt", said, talk.id) in [(e["kind"], e["text"], e["session_id"]) for e in events]
    assert [each["changed"] for each in found["derivations"]] == [False, False]


def test_a_recorded_hash_shows_that_a_source_changed(api):
    source, made = api.store_all(STORY[:2])
    created = api.call("memory_provenance", operation="create", id=made, source_ids=[source])
    hashed = f"sha256:{hashlib.sha256(STORY[0].encode()).hexdigest()}"
    derivation = {"from_id": made, "to_id": source, "hash": hashed}
    assert created["derivations"] == [derivation | {"changed": False}]
    api.call("memory_update", id=source, content="Two disks filled")
    assert api.call("memory_provenance", id=made)["derivations"] == [derivation | {"changed": True}]


def test_provenance_needs_other_memories_as_sources(api):
    own = api.store(STORY[0])
    for status, sources in ((400, []), (400, [own]), (404, ["0" * 32])):
        given = {"operation": "create", "id": own, "source_ids": sources}
        assert api.refusal(status, "memory_provenance", **given).startswith("source_ids:")
