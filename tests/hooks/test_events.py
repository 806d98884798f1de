"""What is sent of an event, and what never is."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsys_hooks import events
from memsys_hooks.files import parse_json, to_json
from memsys_hooks.scrubbing import LONGEST_SECRET, scrub

RANDOM = "a1B2c3D4e5" * 4
PEM = "PRIVATE " + "KEY-----"


def sent(tool, given_, response):
    hook = {"hook_event_name": "PostToolUse", "tool_name": tool, "transcript_path": "/t"}
    hook |= {"tool_input": given_, "tool_response": response}
    return events.build(hook, {}, "")["hook"]


@pytest.mark.parametrize("tool", ["Read", "Grep", "Glob", "Edit", "Write", "Agent", "Unheard"])
def test_no_file_is_sent_back_as_a_response(tool):
    response = {"file": {"content": "body"}, "originalFile": "body", "success": True}
    hook = sent(tool, {"file_path": "/a"}, response)
    assert hook["tool_response"] == {"success": True} and "transcript_path" not in hook


def test_of_an_edit_go_its_path_and_an_excerpt():
    path = "/deep" * 200
    given_ = sent("Write", {"file_path": path, "content": "line\n" * 100_000}, {})["tool_input"]
    assert given_["file_path"] == path and 500 < len(given_["content"]) <= 600


def test_of_a_command_go_the_head_and_tail_of_its_output():
    response = {"stdout": "first\n" + "noise\n" * 500_000 + "Error: last", "gitOperation": {"a": 1}}
    kept = sent("Bash", {"command": "make"}, response)["tool_response"]
    assert kept["stdout"].startswith("first") and kept["stdout"].endswith("Error: last")
    assert len(kept["stdout"]) <= 4000 and kept["gitOperation"] == {"a": 1}


@pytest.mark.parametrize("tool", ["WebFetch", "mcp__wiki__read"])
def test_of_outside_text_goes_the_start(tool):
    response = [{"type": "image", "data": "AAAA"}, {"type": "text", "text": "Title " + "x " * 9000}]
    kept = sent(tool, {}, response)["tool_response"]
    assert kept.startswith("Title x") and len(kept) == 2000


@pytest.mark.parametrize("form", [dict, json.dumps, lambda r: [{"text": json.dumps(r)}]])
def test_of_our_own_tools_go_only_the_ids(form):
    reply = {"trace_id": "t", "results": [{"id": "m", "content": "restricted", "tags": ["x"]}]}
    hook = sent("mcp__plugin_memsys_memory__memory_recall", {}, form(reply))
    assert hook["tool_response"] == {"trace_id": "t", "results": [{"id": "m"}]}


@pytest.mark.parametrize(
    ("name", "field"),
    [("PostCompact", "compact_summary"), ("SubagentStop", "last_assistant_message")],
)
def test_summaries_and_reports_are_not_sent(name, field):
    assert field not in events.build({"hook_event_name": name, field: "quoted"}, {}, "")["hook"]


def test_injected_text_is_not_sent_back():
    reply = "As noted: <memsys-memory>\n- a fact\n</memsys-memory> done."
    event = events.build({"hook_event_name": "Stop", "last_assistant_message": reply}, {}, "")
    assert event["hook"]["last_assistant_message"] == "As noted:  done."


def test_secrets_go_from_values_keys_and_nested_input():
    given_ = {"env": {"DB_PASSWORD": "swordfish", f"ghp_{RANDOM}": [f"sk-{RANDOM}"]}}
    text = json.dumps(sent("mcp__db__run", given_, f"token={RANDOM}"))
    assert "swordfish" not in text and RANDOM not in text and text.count("REDACTED") == 4


def test_a_value_beside_a_secret_name_is_redacted():
    env = [{"name": "DB_PASSWORD", "value": "swordfish"}, {"name": "DB_USER", "value": "app"}]
    assert [each["value"] for each in scrub(env, 300)] == ["[REDACTED:credential]", "app"]


def test_a_header_given_as_a_field_is_redacted():
    assert scrub({"Authorization": f"Basic {RANDOM}"}, 300) == {
        "Authorization": "Basic [REDACTED:authorization]"
    }


@pytest.mark.parametrize("text", ["\x1b[32mghp_{}\x1b[0m", "\x1b[01;31mAPI_KEY\x1b[m\x1b[K={}"])
def test_colours_hide_no_secret(text):
    assert RANDOM not in scrub(text.format(RANDOM), 300)


def test_a_port_is_not_taken_for_the_password_of_mysql():
    text = "docker run --name mysql -p3306:3306 image && mysql -p shop; mkdir -pv data"
    assert scrub(text, 300) == text


@pytest.mark.parametrize(
    "secret",
    [f"ghp_{RANDOM}", f"-----BEGIN {PEM}\n" + f"{RANDOM}\n" * 400 + f"-----END {PEM}"],
    ids=["token", "key"],
)
@pytest.mark.parametrize("length", [1000, 200_000])
def test_no_cut_leaves_part_of_a_secret(secret, length):
    edges = [150, 150 + 2 * LONGEST_SECRET]
    for edge in [place for e in edges for place in (e, length - e) if 0 < place < length]:
        for inside in (15, len(secret) - 15):
            start = max(0, edge - inside)
            text = "." * start + f" {secret} " + "." * (length - start - len(secret))
            cut = scrub(text, 300)
            assert "B2c3" not in cut and len(cut) <= 300


def test_a_text_of_nothing_but_secrets_shows_none_at_its_edges():
    key = f"-----BEGIN {PEM}\n" + f"{RANDOM}\n" * 100 + f"-----END {PEM}\n"
    assert "B2c3" not in scrub(key * 100, 4000)


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(_JSON)
def test_json_is_read_and_written_as_by_the_standard_library(value):
    assert parse_json(json.dumps(value, indent=1)) == json.loads(to_json(value)) == value
