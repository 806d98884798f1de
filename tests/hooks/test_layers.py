import json
from types import SimpleNamespace

import pytest

from memsys_hooks import sessions
from tests.hooks.support import context_of

PLUGIN = {"CLAUDE_PLUGIN_ROOT": "/plugin"}


@pytest.mark.parametrize("layers", [[{}, PLUGIN], [PLUGIN], [{}, {}, PLUGIN, PLUGIN]])
def test_one_event_through_any_layers_goes_out_once_and_injects_once(machine, recorder, layers):
    recorder.results["UserPromptSubmit"] = {"context": "once"}
    event = machine.event("UserPromptSubmit", prompt="hello", prompt_id="p")
    running = [machine.launch(event, **layer) for layer in layers]
    assert [context_of(output) for output in map(machine.finish, running) if output] == ["once"]
    assert len(recorder.events) == 1
    assert layers != [PLUGIN] or recorder.events[0]["layer"] == "plugin"


def test_the_same_prompt_typed_again_is_a_new_event(machine, recorder):
    for _ in range(2):
        machine.fire("UserPromptSubmit", prompt="go on")
        machine.fire("Stop")
    machine.prompt("go on")
    machine.prompt("go on")
    assert len({event["id"] for event in recorder.events}) == 6


def test_a_tool_call_has_one_id_even_if_this_machine_forgets_it(machine, recorder):
    for layer in ({}, PLUGIN):
        machine.run(machine.event("PreToolUse", tool_use_id="toolu_1"), **layer)
        [state] = machine.home.glob("hooks/sessions/*.events")
        state.write_text('{"recent": [{"dig')
    assert recorder.events[0]["id"] == recorder.events[1]["id"]


@pytest.mark.parametrize(
    ("runs", "taken"),
    [
        ("0 settings A, 0 plugin A", "A"),
        ("0 settings A, 2 settings A", "A"),
        ("0 settings A, 9 settings A", "AA"),
        ("0 settings A, 1 settings B, 2 settings A", "ABA"),
        ("0 settings A, 1 settings B, 9 plugin A, 9 plugin B", "AB"),
        ("0 settings A, 0 plugin A, 9 plugin A, 9 settings A", "AA"),
        ("0 settings A, 60 plugin A", "AA"),
    ],
)
def test_events_without_ids_are_told_apart_by_order_and_time(tmp_path, monkeypatch, runs, taken):
    monkeypatch.setenv("MEMSYS_HOME", str(tmp_path))
    claimed = ""
    for run in runs.split(", "):
        second, layer, prompt = run.split()
        monkeypatch.setattr(sessions, "time", SimpleNamespace(time=float(second).__float__))
        hook = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": prompt}
        claimed += prompt * (sessions.claim(hook, json.dumps(hook), layer) is not None)
    assert claimed == taken
