"""Words that were forgotten or guarded do not come back through what the hooks captured."""

import json

import pytest

DECISION = "We decided to use RabbitMQ for the order queue, because it has delayed retries."
OTHER = "The invoice export skips the archived customers."
VAULT = "the vault code is in the walrus binder"


def work(talk, prompt):
    talk.prompt(prompt)
    talk.edit("orders.py")
    talk.run("pytest")
    talk.stop()


def finish(talk):
    talk.send("PreCompact")
    talk.end()


def everything(api):
    return json.dumps([api.call("memory_list", limit=200), api.call("memory_brief")])


@pytest.fixture
def decision(api, talk):
    work(talk, f"{DECISION} Please wire it up.")
    work(talk, OTHER)
    finish(talk)
    return api.listed(kinds=["decision"])[0]


@pytest.mark.parametrize("purge", [False, True])
@pytest.mark.parametrize("is_named_again", [False, True])
def test_a_decision_takes_its_copies_along(api, talk, decision, purge, is_named_again):
    preview = api.call("memory_forget", ids=[decision])
    kinds = [memory["kind"] for memory in preview["preview"]]
    assert kinds == ["decision", "conversation", "trajectory", "conversation"]
    confirm = {"confirm_token": preview["confirm_token"], "purge": purge}
    gone = api.call("memory_forget", **confirm, ids=[decision] if is_named_again else None)
    assert gone["forgotten"] == [memory["id"] for memory in preview["preview"]]
    assert "RabbitMQ" not in everything(api)
    finish(talk)
    assert "RabbitMQ" not in everything(api)
    assert OTHER in api.hits("archived customers")[0]["content"]


async def test_a_later_purge_reaches_the_forgotten_copies_and_the_log(api, decision, logged):
    assert api.forget(decision) == api.forget(decision, purge=True)
    assert "RabbitMQ" not in str([dict(row) for row in await logged()])


def test_a_turn_that_was_offered_by_itself_can_be_kept(api, decision):
    turn = api.listed(tags=["turn"])[-1]
    token = api.call("memory_forget", ids=[decision, turn])["confirm_token"]
    assert turn not in api.call("memory_forget", confirm_token=token, ids=[decision])["forgotten"]


def test_a_memory_that_the_model_stored_takes_the_turn_that_asked_for_it(api, talk):
    work(talk, "The staging database listens on port 54330")
    talk.prompt("Remember that the staging database listens on port 5433!")
    content = "The staging database listens on port 5433."
    stored = talk.call_own_tool(api, "memory_store", content=content)
    talk.stop()
    assert len(api.forget(stored["id"])) == 2
    (turn,) = api.call("memory_list", tags=["turn"])["results"]
    assert turn["content"].endswith("54330")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("memory_forget", {"query": "vault"}),
        ("memory_store", {"content": "Hidden", "sensitivity": "restricted"}),
        ("memory_create", {"items": '[{"content": "Hidden", "sensitivity": "sensitive"}]'}),
    ],
)
def test_an_exchange_that_forgets_or_guards_something_leaves_nothing(api, talk, tool, arguments):
    talk.prompt(f"Deal with the note that {VAULT}")
    talk.run("ls")
    talk.call_own_tool(api, tool, **arguments)
    talk.stop(f"I dealt with the note that {VAULT}.")
    talk.send("PreCompact")
    assert "walrus" not in everything(api)
    work(talk, OTHER)
    finish(talk)
    assert "walrus" not in everything(api) and "invoice" in talk.start("compact")


def test_restricting_a_decision_restricts_its_copies(api, talk, converse, decision):
    api.call("memory_update", id=decision, sensitivity="restricted")
    finish(talk)
    holders = [m for m in api.call("memory_list")["results"] if "RabbitMQ" in m["content"]]
    assert {memory["sensitivity"] for memory in holders} == {"restricted"}
    later = converse()
    assert "RabbitMQ" not in later.start() + later.prompt("Which broker has the order queue?")
