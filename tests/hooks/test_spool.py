import json
import os

import psutil
import pytest

from memsys_hooks.files import write_file
from tests.hooks.support import Recorder
from tests.support.server import wait_until


def prompts(recorder):
    return [event["hook"]["prompt"] for event in recorder.events if "prompt" in event["hook"]]


def test_300_events_outlast_a_dead_server_and_arrive_once_and_in_order(machine, recorder):
    recorder.stop()
    said = [f"prompt {number}" for number in range(300)]
    assert all(machine.prompt(text) == {} for text in said)
    assert machine.spool()["waiting"] == 300
    recorder.start()
    wait_until(lambda: not machine.spool()["waiting"])  # with nothing to wake its sender
    assert prompts(recorder) == said
    assert not any(event["live"] for event in recorder.events)


@pytest.mark.parametrize("status", [401, 403, 404, 500, 400, 200])
def test_an_event_stays_until_memsys_acknowledges_it(machine, recorder, status):
    recorder.mode = status
    machine.prompt("keep me")
    wait_until(lambda: len(recorder.unanswered) >= 2)
    recorder.mode = "up"
    machine.drain()
    assert prompts(recorder) == ["keep me"]
    assert {event["id"] for event in recorder.unanswered} == {recorder.events[0]["id"]}


def test_a_capture_does_not_wait_and_its_sender_outlives_the_hook(machine, recorder):
    recorder.mode = "hung"
    hook = machine.launch(machine.event("Stop"), MEMSYS_HOOK_SECONDS="600")
    wait_until(lambda: recorder.unanswered)
    for process in [*psutil.Process(hook.pid).children(recursive=True), hook]:
        process.kill()
    hook.communicate()
    recorder.mode = "up"
    machine.drain()
    recorder.mode = "hung"
    assert machine.run(machine.event("SessionEnd"), MEMSYS_HOOK_SECONDS="600") == {}
    recorder.mode = "up"
    machine.drain()
    assert recorder.names() == ["Stop", "SessionEnd"]


def test_what_waits_arrives_before_the_next_conversation_starts(machine, recorder):
    recorder.stop()
    machine.prompt("last words")
    machine.fire("SessionEnd")
    recorder.start()
    machine.fire("SessionStart", session_id="next")
    assert recorder.names() == ["UserPromptSubmit", "SessionEnd", "SessionStart"]


def test_a_refused_or_damaged_event_holds_up_no_other(machine, recorder):
    recorder.stop()
    recorder.results["Notification"] = {"status": "refused", "error": "no such thing"}
    for text in ("before", recorder.too_large):
        machine.prompt(text)
    machine.fire("Notification")
    machine.prompt("after")
    first = min((machine.home / "spool/v1").glob("*.json"))
    first.with_name(f"00{first.name[2:]}").write_bytes(first.read_bytes()[:20])
    recorder.start()
    machine.drain()
    assert prompts(recorder) == ["before", "after"] and recorder.names().count("Notification") == 1
    assert (machine.spool()["refused"], machine.spool()["dropped"]) == (2, 1)
    assert "no such thing" in machine.stored()


def test_a_full_spool_drops_tool_calls_first_and_counts_them(machine, recorder):
    recorder.stop()
    machine.settings(spool_megabytes=0.03)
    machine.prompt("oldest")
    for number in range(12):
        machine.tool("Read", {"file_path": f"{number}.py"})
    machine.prompt("newest")
    state = machine.spool()
    assert state["bytes"] <= 30_000 and (state["waiting"], state["dropped"]) == (7, 7)
    recorder.start()
    machine.drain()
    assert prompts(recorder) == ["oldest", "newest"]
    assert recorder.events[1]["hook"]["tool_input"] == {"file_path": "7.py"}


def test_the_spool_is_private_and_holds_no_secret(machine, recorder):
    recorder.stop()
    machine.prompt("DB_PASSWORD=swordfish")
    [file] = (machine.home / "spool/v1").glob("*.json")
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert "swordfish" not in machine.stored() and "DB_PASSWORD" in machine.stored()
    assert recorder.token not in file.name + file.read_text()


def test_the_spool_follows_the_laptop_to_a_new_port_and_token(machine, recorder):
    recorder.stop()
    machine.prompt("for the laptop")
    with Recorder() as moved:
        write_file(f"{machine.home}/token", moved.token.encode())
        write_file(f"{machine.home}/url", moved.url.encode())
        machine.drain()
        assert prompts(moved) == ["for the laptop"]


def test_the_spool_follows_its_token_to_a_new_address(machine, recorder):
    recorder.stop()
    machine.environment |= {"MEMSYS_URL": recorder.url, "MEMSYS_TOKEN": recorder.token}
    machine.prompt("same server")
    with Recorder() as moved:
        moved.token, machine.environment["MEMSYS_URL"] = recorder.token, moved.url
        machine.fire("Stop")
        assert prompts(moved) == ["same server"]


@pytest.mark.parametrize("named_by", ["connection", "environment"])
def test_another_server_on_the_same_port_gets_none_of_it(machine, recorder, named_by):
    recorder.stop()
    machine.prompt("for the laptop")
    recorder.token = "the cluster's"
    if named_by == "connection":
        connection = {"url": recorder.url, "token": recorder.token, "server": "work/ai/memory"}
        (machine.home / "connection.json").write_text(json.dumps(connection))
    else:
        machine.environment |= {"MEMSYS_URL": recorder.url, "MEMSYS_TOKEN": recorder.token}
    recorder.start()
    machine.fire("Stop")
    assert recorder.names() == ["Stop"] and machine.spool()["elsewhere"] == 1


def test_what_is_weeks_old_goes_when_a_conversation_ends(machine, recorder):
    machine.fire("Stop", session_id="old")
    [old] = machine.home.glob("hooks/sessions/*")
    os.utime(old, (0, 0))
    (machine.home / f"spool/v1/{1:020}.77.3.200.another.server.json").touch()
    machine.fire("SessionEnd")
    wait_until(lambda: not old.exists())
    assert (machine.spool()["elsewhere"], machine.spool()["dropped"]) == (0, 1)
    assert len(list(machine.home.glob("hooks/sessions/*"))) == 1


def test_a_spool_of_the_first_format_is_delivered(machine, recorder):
    """Its name and contents are written out here, because later releases must still read them."""
    name = "01766683200123000000.77.3.200.b07deb3affb4.000000000000.json"
    hook = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "old"}
    event = {"id": "1", "at": 1766683200.1, "project": "shop", "live": False, "hook": hook}
    (machine.home / "spool/v1").mkdir(parents=True)
    (machine.home / "spool/v1" / name).write_text(json.dumps({"event": event}))
    machine.fire("Stop")
    assert recorder.events[0] == event
