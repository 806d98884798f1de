import json
import re
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memsys.assets import asset
from memsys.behaviours.registry import BEHAVIOURS, SWITCHES
from tests.support.conversation import Conversation

LEDGER = "The ledger service keeps all amounts as integer cents, never as floats"
ASKED = "Should the ledger service keep amounts as floats or integer cents?"
AWS_KEY = "AKIA" + "IOSFODNN7EXAMPLE"


async def test_a_replay_adds_nothing_and_injects_nothing(api, talk, logged):
    api.store(LEDGER)
    replays = [
        talk.report("UserPromptSubmit", {"live": False}, prompt=ASKED),
        talk.report("PostToolUse", tool_name="Bash", tool_input={"command": "make"}),
        talk.report("PostToolUse", tool_name="Bash", tool_input={"command": "make test"}),
        talk.report("Stop", last_assistant_message="The refund worker retries five times."),
        talk.report("SessionEnd"),
    ]
    first = talk.post(*replays)
    rows, memories = await logged(), api.listed()
    again = talk.post(*replays)
    assert [result["status"] for result in first + again] == ["done"] * 5 + ["repeat"] * 5
    assert not any("context" in result for result in first + again)
    assert [row["id"] for row in await logged()] == [row["id"] for row in rows]
    assert api.listed() == memories
    assert LEDGER in talk.prompt(ASKED)


@pytest.mark.parametrize(
    ("fault", "field"),
    [
        ({"at": "noon"}, "at"),
        ({"id": ""}, "id"),
        ({"hook": {}}, "hook.hook_event_name"),
        ({"hook": {"hook_event_name": "Stop"}}, "hook.session_id"),
        ({"hook": {"hook_event_name": "Stop", "session_id": " "}}, "hook.session_id"),
        ({"project": "*"}, "project"),
        ({"project": "_memsys/health"}, "project"),
    ],
)
async def test_a_bad_event_is_named_and_holds_up_no_other(talk, logged, fault, field):
    good = talk.report("UserPromptSubmit", {"later_field": 1}, prompt="a\0b \ud83d", later=[1])
    bad, other, kept = talk.post(talk.report("Stop", fault), 7, good)
    assert (bad["status"], other["status"], kept["status"]) == ("refused", "refused", "done")
    assert bad["error"].startswith(f"{field}: ")
    assert [row["text"] for row in await logged("prompt")] == ["a\ufffdb \ufffd"]


_JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=20) | st.just("\0'\"\\ |;$("),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)
_INPUTS = "command pattern file_path prompt content todos items origin new_string".split()


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([(e, t) for b in BEHAVIOURS for e in b.events for t in b.tools or ["Bash"]]),
    st.dictionaries(st.sampled_from(_INPUTS), _JUNK),
    st.dictionaries(st.sampled_from(["tool_response", "error", "prompt", "cwd", "source"]), _JUNK),
)
def test_no_shape_of_input_breaks_a_behaviour(talk, case, tool_input, fields):
    event, tool = case
    talk.send(event, tool_name=tool.replace("mcp:", "mcp__m__"), tool_input=tool_input, **fields)


def test_a_call_with_a_blank_name_does_not_break_the_stop(api, talk):
    talk.run("ls")
    talk.after(" ")
    talk.stop()
    assert len(api.listed(kinds=["trajectory"])) == 1


async def test_secrets_are_redacted_even_if_the_sender_did_not(api, talk, logged):
    talk.prompt(f"Deploy the shop with the key {AWS_KEY} to the staging bucket")
    talk.run(f"AWS_KEY={AWS_KEY} ./deploy", "x" * 990 + f" {AWS_KEY} " + "y" * 9000)
    talk.edit("settings.py", "key = None", f"key = '{AWS_KEY}'")
    talk.stop(f"The shop is deployed to staging with {AWS_KEY}.")
    api.recall(f"deploy {AWS_KEY}")
    api.call("session_recalled")
    everything = str([dict(row) for row in await logged()]) + str(api.call("memory_list"))
    assert "[REDACTED:aws-key]" in everything
    assert "AKIA" not in everything


def test_a_token_reports_only_where_it_may_write(server, api, talk, project):
    def client(**rights):
        token = server.http.post("/v1/tokens", json={"name": f"t{time.time_ns()}"} | rights)
        return server.client(token.json()["token"])

    api.store(LEDGER)
    report = talk.report("UserPromptSubmit", prompt=ASKED)
    with client(scopes=["read"]) as reader, client(projects=["another"]) as outsider:
        assert reader.post("/v1/hooks", json={"events": [report]}).status_code == 403
        (result,) = Conversation(outsider, project).post(report)
    assert result["status"] == "refused"
    assert "ledger" not in json.dumps(result)


async def test_an_answer_that_would_be_late_is_dropped_and_the_capture_is_kept(api, talk, logged):
    api.store(LEDGER)
    (late,) = talk.post(talk.report("UserPromptSubmit", prompt=ASKED), budget_ms=0)
    assert "prompt-recall" in late["dropped"] and "context" not in late
    assert len(await logged("prompt")) == 1
    assert LEDGER in talk.prompt(ASKED)


async def test_a_ping_is_answered_and_stores_nothing(talk, logged):
    assert talk.told("Ping") == "memsys: pong"
    assert await logged() == []


def test_the_switches_and_the_layers_are_listed(server, talk):
    talk.send("SessionStart", {"layer": "plugin"})
    overview = server.http.get("/v1/hooks").json()
    assert "plugin" in overview["layers"]
    assert all(each["events"] and each["description"] for each in overview["behaviours"])
    off = {each["name"] for each in overview["behaviours"] if not each["default"]}
    assert off == {"facade-serve", "commit-block", "notify"}


def test_the_manual_and_the_plugin_cover_every_behaviour():
    manual = (asset("docs") / "behaviours.md").read_text()
    assert [name for name in SWITCHES if f"`{name}`" not in manual] == []
    registered = json.loads((asset("hooks/plugin") / "hooks/hooks.json").read_text())["hooks"]
    for behaviour in BEHAVIOURS:
        for event in set(behaviour.events) - {"Transcript", "StopFailure"}:
            matchers = [group.get("matcher", "") for group in registered[event]]
            for tool in behaviour.tools:
                name = tool.replace("mcp:", "mcp__plugin_memsys_memory__")
                assert any(re.search(matcher, name) for matcher in matchers), (event, tool)
