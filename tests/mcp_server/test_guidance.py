"""Context, corrections, triggers, the inbox and statistics, as a client sees them."""

import asyncio
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsys.engine import Engine
from memsys.model.access import ADMIN, Context
from memsys.model.requests import NewMemory
from memsys.storage.database import Database
from tests.support.api import ids, mcp_call, mcp_client

TOKEN = "ghp_" + "a1B2" * 9
ASK = {"action": "ask", "text": "Did the tests pass?"}


def brief(api):
    return api.call("memory_brief")["text"]


def patch(api, values, context="product"):
    return api.call("memory_context", operation="patch", context=context, patch=values)


def correct(api, **parts):
    return api.call("memory_feedback", operation="add", **parts)


def triggers(api, operation, **arguments):
    return api.call("memory_triggers", operation=operation, **arguments)["triggers"]


def bind(api, **binding):
    return triggers(api, "add", **binding)[0]["id"]


def test_a_patch_keeps_other_keys_and_the_prior_version(api):
    assert api.call("memory_context") == {"product": {}, "active": {}}
    first = {"purpose": "ferries", "stack": {"db": "pg", "web": "htmx"}, "old": 1}
    patch(api, first)
    patch(api, {"focus": "tides"}, "active")
    second = {"purpose": "ferries", "stack": {"db": "sqlite"}}
    for _ in range(2):
        reply = patch(api, {"stack": {"db": "sqlite"}, "old": None})
    assert reply == {"product": second, "active": {"focus": "tides"}}
    history = api.call("memory_context", operation="history", context="product")["versions"]
    assert [version["values"] for version in history] == [second, first]
    assert "sqlite" in brief(api) and "htmx" not in brief(api)
    patch(api, {"focus": None}, "active")
    assert "Active context" not in brief(api)


def test_patches_at_once_lose_no_key(api):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: patch(api, {f"key{n}": n}), range(16)))
    assert api.call("memory_context")["product"] == {f"key{n}": n for n in range(16)}
    assert len(api.listed()) == 1


def test_a_context_that_would_be_too_large_stays_as_it_was(api):
    patch(api, {"one": "x " * 20_000})
    more = {"operation": "patch", "context": "product", "patch": {"two": "y " * 20_000}}
    assert api.refusal(400, "memory_context", **more).startswith("patch: ")
    assert list(api.call("memory_context")["product"]) == ["one"]


def test_a_restricted_context_is_neither_shown_nor_replaced(api, holder):
    patch(api, {"client": "walrus"})
    api.call("memory_update", id=api.listed()[0], sensitivity="restricted")
    junior = holder(sensitivity="internal")
    assert junior.call("memory_context")["product"] == {} and brief(api) == ""
    junior.refusal(403, "memory_context", operation="patch", context="product", patch={"a": 1})


def test_the_latest_twenty_procedures(api):
    stored = [api.store(f"Chore {uuid.uuid4().hex}", kind="procedure") for _ in range(21)]
    api.store("Not a procedure")
    assert ids(api.call("memory_context", operation="procedures")["results"]) == stored[:0:-1]


def test_a_correction_is_in_the_next_brief_and_can_be_extended(api):
    rule = {"how_to_apply": "Run the linter before a push"}
    made = correct(api, incident="CI broke", root_cause="No lint", fix="Linted", **rule)
    memory = api.get(made["id"])
    assert (made["status"], memory["kind"], memory["importance"]) == ("created", "feedback", 5)
    assert all(part in brief(api) for part in ("CI broke", "No lint", "Linted", "Run the linter"))
    later = [
        correct(api, incident="CI broke", **rule),
        correct(api, incident="The release was late", **rule),
        correct(api, id=made["id"], root_cause="No hook"),
    ]
    assert [each["status"] for each in later] == ["duplicate", "extended", "extended"]
    assert set(ids(later)) == {made["id"]}
    assert all(part in brief(api) for part in ("CI broke", "was late", "No hook"))
    other = correct(api, incident="CI broke", fix="Pin the runner")
    listed = api.call("memory_feedback", operation="list")
    assert (ids(listed["results"]), listed["total"]) == ([other["id"], made["id"]], 2)
    correct(api, **rule)
    assert api.call("memory_brief")["memory_ids"] == [made["id"], other["id"]]


def test_an_agent_cannot_add_words_to_the_users_rule(api, holder):
    agent, rule = holder(), {"fix": "Ask before deleting"}
    confirmed = correct(api, origin="user-confirmed", **rule)
    agent.refusal(403, "memory_feedback", operation="add", origin="user-confirmed", **rule)
    assert correct(agent, **rule) == confirmed | {"status": "duplicate"}
    assert correct(agent, incident="Unless told otherwise", **rule)["id"] != confirmed["id"]
    assert api.get(confirmed["id"])["origin"] == "user-confirmed"
    assert correct(agent, id=confirmed["id"], incident="Or not")["origin"] == "observed"
    assert "The user's rules" not in brief(api)


def test_feedback_stored_as_plain_text_is_extended_without_loss(api):
    id = api.store("Never amend\na pushed commit", kind="feedback")
    extended = correct(api, id=id, incident="History was lost")
    assert extended["content"] == "Never amend\na pushed commit;\nIncident: History was lost"


def test_a_trigger_fires_on_whole_phrases_until_it_is_removed(api):
    id = bind(api, phrases=["ship it", "发布"], **ASK)
    assert bind(api, phrases=["ship it", "发布"], **ASK) == id
    for text, fired in (("OK, Ship it!", [id]), ("今天发布吧", [id]), ("ship items", [])):
        assert ids(triggers(api, "match", text=text)) == fired
    assert triggers(api, "match", text="ship it", event="PreToolUse", tool="Bash") == []
    assert triggers(api, "match", text="ship it", project=f"{api.project}-b") == []
    triggers(api, "remove", id=id)
    assert triggers(api, "list") == triggers(api, "match", text="ship it") == []
    api.call("memory_restore", id=id)
    assert ids(triggers(api, "match", text="ship it")) == [id]


def test_triggers_that_differ_by_a_small_word_are_both_kept(api):
    one, other = (bind(api, phrases=[p], **ASK) for p in ("run all tests", "run all the tests"))
    assert ids(triggers(api, "list")) == [other, one]
    assert ids(triggers(api, "match", text="run all the tests")) == [other]


def test_an_event_trigger_can_name_a_tool_and_a_phrase(api):
    start = bind(api, event="SessionStart", action="workflow", text="ttl-sweep")
    push = bind(api, event="PreToolUse", tool="Bash", phrases="git push", **ASK)
    mcp = bind(api, event="PreToolUse", tool="memory_forget", **ASK)
    (fired,) = triggers(api, "match", event="SessionStart")
    assert fired["id"] == start and "suggest starting the workflow ttl-sweep" in fired["lines"][0]
    for tool, text, wanted in (
        ("Bash", "git push origin", [push]),
        ("Bash", "git pull", []),
        ("Edit", "git push", []),
        ("mcp__plugin_memsys_memsys__memory_forget", None, [mcp]),
    ):
        assert ids(triggers(api, "match", event="PreToolUse", tool=tool, text=text)) == wanted


def test_a_command_is_suggested_and_never_run(api, tmp_path):
    command = f"touch {tmp_path}/ran"
    bind(api, phrases=["tidy"], action="command", text=command)
    (fired,) = triggers(api, "match", text="tidy up")
    assert command in fired["lines"][0] and not list(tmp_path.iterdir())


def test_a_trigger_loads_the_current_memory_and_never_a_hidden_one(api):
    def loaded():
        return [fired["lines"][1] for fired in triggers(api, "match", text="time to release")]

    old = api.store("Tag first")
    bind(api, phrases=["release"], action="load", memory_id=old)
    assert loaded()[0].endswith("Tag first")
    new = api.store("Write the notes first", supersedes=[old])
    assert loaded()[0].endswith("Write the notes first")
    api.call("memory_update", id=new, sensitivity="restricted")
    assert loaded() == []
    api.call("memory_update", id=new, sensitivity="internal")
    api.forget(new)
    assert loaded() == []


def test_a_trigger_with_a_broken_binding_is_listed_and_holds_up_no_other(api):
    broken = [api.store(f"x{n}", kind="trigger", metadata={"trigger": n}) for n in (1, {}, "go")]
    sound = bind(api, phrases=["go"], **ASK)
    assert ids(triggers(api, "match", text="go")) == [sound]
    assert set(ids(triggers(api, "list"))) == {sound, *broken}


async def test_the_inbox_is_decided_once_across_replicas(server, server_database_url, api, holder):
    database, context = Database(server_database_url), Context(ADMIN, api.project)
    replica = Engine(database, None)  # not started, so it leaves the server's indexes alone
    await database.open()
    try:
        wish = NewMemory(content="Keep commits small", kind="preference")
        id = (await replica.proposals.propose_memory(context, wish, "Said twice", [])).id
        async with mcp_client(server, headers={"X-Memsys-Project": api.project}) as client:
            inbox = await mcp_call(client, "memory_proposals", operation="list")
            assert (ids(inbox["proposals"]), inbox["pending"]) == ([str(id)], 1)
            here, there = await asyncio.gather(
                mcp_call(client, "memory_proposals", operation="accept", id=str(id)),
                replica.decider.accept(context, id),
            )
    finally:
        await database.close()
    assert api.listed() == [here["proposals"][0]["memory_id"]] == [str(there.memory_id)]
    assert here["pending"] == 0
    reviewer = holder(scopes=["review"])
    reviewer.refusal(409, "memory_proposals", operation="reject", id=str(id))
    assert reviewer.call("memory_proposals", operation="undo", id=str(id))["pending"] == 1
    reviewer.call("memory_proposals", operation="reject", id=str(id))
    rejected = api.call("memory_proposals", operation="list", status="rejected")["proposals"]
    assert (ids(rejected), api.listed()) == ([str(id)], [])


def test_secrets_are_redacted(api):
    replies = [
        patch(api, {"deploy": f"use {TOKEN}", "password": "hunter2!"}),
        correct(api, fix=f"Not {TOKEN}"),
        triggers(api, "add", phrases=["go"], action="command", text=f"gh auth {TOKEN}"),
    ]
    everything = f"{replies} {api.call('memory_list')} {brief(api)}"
    assert TOKEN not in everything and "hunter2" not in everything


@pytest.mark.parametrize(
    ("tool", "arguments", "field"),
    [
        ("memory_brief", {"max_tokens": 5}, "max_tokens"),
        ("memory_context", {"patch": {"a": 1}}, "patch"),
        ("memory_context", {"operation": "patch", "patch": {"a": 1}}, "context"),
        ("memory_context", {"operation": "patch", "context": "active"}, "patch"),
        ("memory_feedback", {"operation": "add", "incident": "It broke"}, "fix"),
        ("memory_triggers", {"operation": "add", **ASK}, "phrases"),
        ("memory_triggers", {"operation": "add", "phrases": ["\u200b"], **ASK}, "phrases[0]"),
        ("memory_triggers", {"operation": "add", "event": "Stop", **ASK}, "event"),
        ("memory_triggers", {"operation": "add", "phrases": "a", "tool": "Bash", **ASK}, "tool"),
        ("memory_triggers", {"operation": "add", "phrases": "a"}, "action"),
        ("memory_triggers", {"operation": "add", "phrases": "a", "action": "load"}, "memory_id"),
        ("memory_triggers", {"operation": "add", "phrases": "a", "action": "ask"}, "text"),
        ("memory_triggers", {"operation": "match"}, "text"),
        ("memory_triggers", {"operation": "remove"}, "id"),
        ("memory_proposals", {"operation": "accept"}, "id"),
    ],
)
def test_a_fault_names_its_field_and_stores_nothing(api, tool, arguments, field):
    assert api.refusal(400, tool, **arguments).startswith(f"{field}: ")
    assert api.listed() == []


def test_a_plain_memory_is_neither_a_trigger_nor_a_correction(api):
    id = api.store("Plain")
    api.refusal(400, "memory_triggers", operation="remove", id=id)
    api.refusal(400, "memory_feedback", operation="add", id=id, fix="More")
    assert api.get(id)["content"] == "Plain"


async def test_tools_that_also_write_say_so_and_refuse_a_read_token(server, api, holder):
    one, two = api.store_all(["one", "two"])
    reader = holder(scopes=["read"])
    writes = {
        "memory_context": {"operation": "patch", "context": "active", "patch": {"a": 1}},
        "memory_feedback": {"operation": "add", "fix": "x"},
        "memory_triggers": {"operation": "add", "phrases": ["x"], **ASK},
        "memory_proposals": {"operation": "accept", "id": one},
        "memory_scratch": {"operation": "clear", "session_id": "s"},
        "memory_graph": {"operation": "link", "from_id": one, "to_id": two},
    }
    async with mcp_client(server) as client:
        hints = {t.name: t.annotations.read_only_hint for t in (await client.list_tools()).tools}
    for tool, arguments in writes.items():
        assert "scope" in reader.refusal(403, tool, **arguments) and hints[tool] is False
    assert len(api.listed()) == 2


def test_stats_count_what_the_caller_may_see(api, holder):
    api.store_all(["Use ruff", "Use mypy"], kind="decision", domain="tools")
    api.call("memory_promote", id=api.store("An old note"), tier="cold")
    api.store("The merger", sensitivity="restricted", domain="legal")
    api.forget(api.store("A rumour"))
    stats = holder(scopes=["read"], sensitivity="internal").call("memory_admin", operation="stats")
    assert stats["by_kind"] == {"decision": 2, "fact": 1}
    assert stats["by_domain"] == {"tools": 2, "(none)": 1}
    assert (stats["by_tier"], stats["by_lifecycle"]) == ({"hot": 2, "cold": 1}, {"new": 3})
    assert (stats["memories"], stats["inbox"], stats["idle"]) == (3, 0, 0)
    assert stats["brief"]["tokens"] > 0
    assert api.call("memory_admin", operation="stats")["memories"] == 4
