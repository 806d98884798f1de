"""Whatever is broken, the hook exits 0 with nothing on stderr, which `Machine.finish` checks."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from memsys_hooks.link import FAULT_SECONDS
from tests.hooks.support import HOOK, context_of
from tests.support.server import wait_until

BRIEF = {"context": "the brief", "actions": [{"type": "cache_brief", "text": "the brief"}]}


@pytest.mark.parametrize(
    "stdin",
    [b"", b'{"hook_event_name": "Sto', b"\xff\x00 no", b"[]", b"{}", b"[" * 100_000],
    ids=["empty", "cut short", "binary", "a list", "no event", "deep"],
)
def test_bad_input_is_ignored(machine, recorder, stdin):
    assert machine.run(stdin) == {}
    assert not recorder.events and not machine.spool()["waiting"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_and_input_are_read_however_they_were_saved(machine, recorder, encoding):
    (machine.home / "hooks.json").write_text('{\r\n"switches": {"brief": false}}\r\n', encoding)
    (machine.home / "token").write_text(f"{recorder.token}\r\n", encoding)
    machine.run(json.dumps(machine.event("UserPromptSubmit", prompt="hi")).encode(encoding))
    assert recorder.requests[0]["switches"] == {"brief": False}


def test_fields_of_the_wrong_type_do_not_lose_the_event(machine, recorder):
    machine.fire("PostToolUseFailure", cwd=7, tool_name=[], tool_input="a\0\ud800", error=1e999)
    machine.fire("Stop", transcript_path={"a": 1}, last_assistant_message="a\0b\ud800")
    assert recorder.names() == ["PostToolUseFailure", "Stop"]
    assert recorder.events[1]["hook"]["last_assistant_message"] == "ab?"


def test_input_that_never_ends_and_output_that_nobody_reads(machine, recorder):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    brief = machine.environment | {"MEMSYS_HOOK_SECONDS": "0.2"}
    with subprocess.Popen(HOOK, env=brief, **pipes) as hook:
        assert hook.wait(60) == 0
    recorder.results["SessionStart"] = BRIEF
    with subprocess.Popen(HOOK, env=machine.environment, **pipes) as hook:
        hook.stdout.close()
        hook.stdin.write(json.dumps(machine.event("SessionStart")).encode())
        hook.stdin.close()
        assert (hook.wait(60), hook.stderr.read()) == (0, b"")
    assert recorder.names() == ["SessionStart"]


def test_an_old_python_says_so_at_the_start(machine, recorder):
    old = f"import sys; sys.version_info = (3, 9); exec(open({HOOK[-1]!r}).read())"
    command = [sys.executable, "-IS", "-c", old]
    assert "3.11" in machine.run(machine.event("SessionStart"), command)["systemMessage"]
    assert machine.run(machine.event("Stop"), command) == {}


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('{"exclude_paths": ["/a",]}', "not valid JSON"),
        ('{"exclude_paths": "/a"}', "exclude_paths must be a list"),
        ('{"switches": {"notify": "no"}}', "switches must be"),
        ('{"spool_megabytes": 0}', "spool_megabytes must be"),
    ],
)
def test_bad_settings_capture_nothing_and_say_why(machine, recorder, text, fault):
    (machine.home / "hooks.json").write_text(text)
    message = machine.fire("SessionStart")["systemMessage"]
    assert "hooks.json" in message and fault in message
    assert machine.prompt("private") == {}
    assert not recorder.events and not machine.spool()["waiting"]


@pytest.mark.parametrize("trouble", ["unwritable", "full"])
def test_without_a_disk_events_go_straight_to_the_server(machine, recorder, trouble):
    recorder.results["SessionStart"], command = BRIEF, HOOK
    if trouble == "full":
        command = ["/bin/sh", "-c", 'ulimit -f 0; exec "$@"', "sh", *HOOK]
    else:  # files where its folders go, since permissions do not stop root
        for name in ("spool", "hooks", "briefs"):
            (machine.home / name).touch()
    machine.write(machine.line("hello"))
    assert context_of(machine.run(machine.event("SessionStart"), command)) == "the brief"
    assert machine.run(machine.event("Stop"), command) == {}
    assert recorder.names() == ["SessionStart", "Stop"]
    recorder.stop()
    assert machine.run(machine.event("PreCompact"), command) == {}
    output = machine.run(machine.event("SessionStart"), command)
    assert "Nothing can be saved" in output["systemMessage"]


@pytest.mark.parametrize("mode", ["hung", "dribbling"])
def test_a_hung_server_is_given_up_on_and_then_left_alone(machine, recorder, mode):
    recorder.mode = mode
    first = machine.event("UserPromptSubmit", prompt="first")
    assert machine.run(first, MEMSYS_HOOK_SECONDS="0.3") == {}
    # Were it tried again, each of these would outlast the test's patience.
    machine.environment["MEMSYS_HOOK_SECONDS"] = "600"
    [mark] = (machine.home / "hooks/links").glob("[!.]*")
    os.utime(mark, (time.time() + FAULT_SECONDS - 1,) * 2)  # however slow this machine is
    assert machine.prompt("second") == machine.fire("Stop") == {}
    assert not any(event["live"] for event in recorder.unanswered if "second" in str(event))
    recorder.mode = "up"
    machine.drain()
    assert [event["hook"].get("prompt") for event in recorder.events] == ["first", "second", None]
    assert not any(event["live"] for event in recorder.events)


@pytest.mark.parametrize(("name", "age"), [("SessionStart", 0), ("UserPromptSubmit", 30)])
def test_a_dead_server_is_tried_at_each_start_and_after_30_seconds(machine, recorder, name, age):
    recorder.mode, recorder.results[name] = "hung", {"context": "back"}
    machine.run(machine.event("PreToolUse"), MEMSYS_HOOK_SECONDS="0.3")  # leaves no sender
    recorder.mode = "up"
    [mark] = (machine.home / "hooks/links").iterdir()
    assert mark.read_text().startswith("hung")
    os.utime(mark, (time.time() - age,) * 2)
    assert context_of(machine.fire(name)) == "back"


@pytest.mark.parametrize(
    ("mode", "fault"), [(None, "is not running"), (401, "refused the token"), (503, "answered 503")]
)
def test_offline_the_cached_brief_is_served_and_the_user_told_once(machine, recorder, mode, fault):
    recorder.results["SessionStart"] = BRIEF
    machine.fire("SessionStart", source="startup")
    [file] = machine.home.glob("briefs/shop-*/MEMORY.md")
    os.utime(file, (time.time() - 3.5 * 3600,) * 2)
    recorder.mode = mode or recorder.stop()
    first, second = (machine.fire("SessionStart", source=s) for s in ("resume", "compact"))
    assert fault in first["systemMessage"] and "systemMessage" not in second
    for output in (first, second):
        assert "3 hours ago" in context_of(output) and context_of(output).endswith("\nthe brief")
    assert "hookSpecificOutput" not in machine.fire("SessionStart", cwd=str(machine.folder))
    machine.settings(switches={"brief": False})
    assert machine.fire("SessionStart", source="clear") == {}


def test_the_cached_brief_stands_in_for_one_that_was_late(machine, recorder):
    recorder.results["SessionStart"] = BRIEF
    machine.fire("SessionStart", source="startup")
    recorder.results["SessionStart"] = {"dropped": ["brief"]}
    assert context_of(machine.fire("SessionStart", source="clear")).endswith("\nthe brief")


@pytest.mark.parametrize(
    ("setting", "fault"),
    [
        ({"MEMSYS_URL": "ftp://127.0.0.1"}, "must start with http"),
        ({"MEMSYS_TOKEN": "a\r\nHost: b"}, "needs a token"),
        ({"MEMSYS_TOKEN": "wrong", "MEMSYS_HOOK_SECONDS": "600 or so"}, "the server at"),
    ],
)
def test_a_bad_address_or_token_is_named(machine, recorder, setting, fault):
    assert fault in machine.run(machine.event("SessionStart"), **setting)["systemMessage"]
    assert not recorder.events


def test_a_refusing_port_starts_its_keeper_once(machine, recorder):
    recorder.stop()
    log = machine.folder / "started"
    keeper = [shutil.which("sh"), "-c", 'echo started >> "$0"', str(log)]
    connection = {"url": recorder.url, "token": recorder.token, "revive": keeper}
    (machine.home / "connection.json").write_text(json.dumps(connection))
    machine.fire("Ping")
    wait_until(log.exists)
    stamp = machine.home / "hooks/revived"
    os.utime(stamp, (soon := int(time.time()) + 29,) * 2)
    machine.fire("Ping")
    assert stamp.stat().st_mtime == soon
    os.utime(stamp, (0, 0))
    machine.fire("Ping")
    wait_until(lambda: log.read_text() == "started\n" * 2)
