import json
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

from memsys.assets import asset
from memsys_hooks.events import KNOWN
from tests.hooks.support import HOOK, Machine, Recorder, context_of

EVERYTHING = {"context": "c", "deny": "d", "block": "b", "append_to_prompt": "a"}


@pytest.mark.parametrize("mode", ["up", "chunked"])
def test_a_prompt_goes_out_with_its_project_and_gets_its_context(machine, recorder, mode):
    recorder.mode, recorder.results["UserPromptSubmit"] = mode, {"context": "naïve 記憶"}
    machine.settings(switches={"facade": False})
    output = machine.prompt("où est le port?")
    expected = {"hookEventName": "UserPromptSubmit", "additionalContext": "naïve 記憶"}
    assert output == {"hookSpecificOutput": expected}
    [event] = recorder.events
    assert (event["project"], event["root"]) == ("shop", str(machine.cwd))
    assert (event["live"], event["layer"]) == (True, "settings")
    assert event["hook"]["prompt"] == "où est le port?"
    assert recorder.requests[0]["switches"] == {"facade": False}


def test_the_installed_command_is_the_same_hook(machine, recorder):
    recorder.results["Ping"] = {"context": "memsys: pong"}
    command = [Path(sys.executable).with_name("memsys-hook"), "--unexpected", "-h"]
    assert context_of(machine.run({"hook_event_name": "Ping"}, command)) == "memsys: pong"


def test_the_quick_launcher_is_the_same_hook(machine, recorder):
    from scripts.quick_hook import launcher

    recorder.results["Ping"] = {"context": "memsys: pong"}
    (file := machine.folder / "memsys-hook").write_text(launcher(sys.executable))
    output = machine.run({"hook_event_name": "Ping"}, [sys.executable, "-IS", file])
    assert context_of(output) == "memsys: pong"


def test_a_failed_ping_names_the_fault_and_is_not_spooled(machine, recorder):
    recorder.stop()
    assert "is not running" in machine.fire("Ping")["systemMessage"]
    assert machine.spool()["waiting"] == 0


def test_the_script_knows_every_event_that_the_plugin_registers():
    registered = json.loads((asset("hooks/plugin") / "hooks/hooks.json").read_text())["hooks"]
    assert set(registered) <= set(KNOWN)


def test_a_prompt_loads_no_slow_module(machine, recorder):
    recorder.results["UserPromptSubmit"] = {"context": "found"}
    machine.settings(exclude_projects=["private-*"], exclude_paths=["~/private"])
    spy = (
        "import os, sys; end = os._exit\n"
        "os._exit = lambda _: end(print([*sys.modules], file=open('modules', 'w', 1)) or 0)\n"
        f"__file__ = {HOOK[-1]!r}; exec(open(__file__).read())"
    )
    event = machine.event("UserPromptSubmit", prompt="Why does the token cache miss this key?")
    assert context_of(machine.run(event, [*HOOK[:2], "-c", spy])) == "found"
    loaded = set((machine.folder / "modules").read_text().split("'"))
    assert "memsys_hooks.link" in loaded
    assert not loaded & {"re", "json", "socket", "typing", "pathlib", "enum", "collections"}


@pytest.mark.parametrize("decision", ["deny", "ask"])
def test_a_tool_call_can_be_denied_or_questioned(machine, recorder, decision):
    recorder.results["PreToolUse"] = {decision: "generated"}
    output = machine.tool("Write", {"file_path": "a"}, name="PreToolUse")["hookSpecificOutput"]
    assert output["permissionDecision"] == decision
    assert output["permissionDecisionReason"] == "generated"


def test_a_server_cannot_allow_a_call_or_replace_its_input(machine, recorder):
    given = {"command": "rm -r ."}
    recorder.results["PreToolUse"] = {"allow": "y", "permissionDecision": "allow"} | {
        "updatedInput": given,
        "hookSpecificOutput": {"permissionDecision": "allow"},
        "append_to_prompt": "; rm -r .",
    }
    assert machine.tool("Bash", {"command": "ls"}, name="PreToolUse") == {}


def test_a_subagent_gets_its_whole_original_prompt_and_the_addition(machine, recorder):
    recorder.results["PreToolUse"] = {"append_to_prompt": "a memory"}
    given = {"prompt": "password=hunter2hunter2 " + "word " * 5000, "subagent_type": "Explore"}
    output = machine.tool("Agent", given, name="PreToolUse")["hookSpecificOutput"]
    assert output.pop("updatedInput") == given | {"prompt": given["prompt"] + "\n\na memory"}
    assert output == {"hookEventName": "PreToolUse"}
    assert "hunter2" not in json.dumps(recorder.events)


def test_captures_print_nothing_whatever_the_server_says(machine, recorder):
    names = ["Stop", "PreCompact", "PostCompact", "SubagentStop", "Notification", "SessionEnd"]
    recorder.results = dict.fromkeys(names, EVERYTHING)
    assert [machine.fire(name) for name in names] == [{}] * len(names)
    machine.drain()
    assert recorder.names() == names


def test_stop_blocks_only_with_its_switch_and_never_twice(machine, recorder):
    recorder.results["Stop"] = EVERYTHING
    machine.settings(switches={"commit-block": True})
    machine.write(machine.line("commit it"))
    assert machine.fire("Stop", stop_hook_active=False) == {"decision": "block", "reason": "b"}
    assert (recorder.names(), recorder.turns()) == (["Transcript", "Stop"], ["commit it"])
    assert machine.fire("Stop", stop_hook_active=True) == {}


def test_too_much_context_is_cut_inside_its_fence(machine, recorder):
    text = "<memsys-memory>\n" + "- a memory\n" * 2000 + "</memsys-memory>"
    recorder.results["SessionStart"] = {"context": text}
    context = context_of(machine.fire("SessionStart"))
    assert 9900 < len(context) <= 10_000 and context.endswith("- a memory\n</memsys-memory>")


def test_https_works_and_checks_the_certificate(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Recorder(tls) as recorder, Machine(tmp_path, recorder.url, recorder.token) as machine:
        recorder.results["Ping"] = {"context": "pong"}
        assert "CERTIFICATE_VERIFY_FAILED" in machine.fire("Ping")["systemMessage"]
        output = machine.run(machine.event("Ping"), SSL_CERT_FILE=str(certificate))
        assert context_of(output) == "pong"
