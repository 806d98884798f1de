import json

import pytest

from memsys.assets import asset
from tests.support.api import mcp_call

LAUNCHERS = {
    "legacy": ["-m", "memsys_cli", "mcp"],
    "auto": ["-I", str(asset("hooks/plugin/bridge.py"))],
}


@pytest.mark.parametrize(("mode", "revision"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
async def test_the_official_client_works_in_the_folders_project(machine, project, mode, revision):
    async with machine.client(LAUNCHERS[mode], mode=mode) as client:
        assert client.protocol_version == revision
        assert "memory_recall" in client.instructions
        assert "memory_store" in [tool.name for tool in (await client.list_tools()).tools]
        stored = await mcp_call(client, "memory_store", content="Größen are in metres 📏")
        memory = await mcp_call(client, "memory_get", id=stored["id"])
        assert (memory["project"], memory["content"]) == (project, "Größen are in metres 📏")
        unknown = await client.call_tool("größe\r\nX-Memsys-Project: other", {})
        assert unknown.is_error and "größe" in unknown.content[0].text


@pytest.mark.parametrize("state", ["open", "refusing"])
def test_each_older_revision_is_agreed_to(machine, state):
    machine.proxy.mode, wire = state, machine.wire()
    client = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    for asked in ("2024-11-05", "2025-03-26", "2025-06-18"):
        assert wire.ask("initialize", protocolVersion=asked, **client)["protocolVersion"] == asked
    assert wire.ask("initialize", protocolVersion="1", **client)["protocolVersion"] == "2025-11-25"


def test_what_a_library_prints_stays_off_standard_output(machine, capfd):
    noisy = """import os
real = link.current_project
link.current_project = lambda f: (print("warning", flush=True), os.write(1, b"in C"), real(f))[2]"""
    wire = machine.wire(noisy)
    assert wire.call("memory_list")["structuredContent"]["results"] == []
    assert "warning\nin C" in capfd.readouterr().err


def test_bad_lines_are_answered_and_end_nothing(machine):
    wire = machine.wire()
    for line, code in {
        b"{": -32700,
        b"\xff\xfe\x00": -32700,
        b"[" * 100_000: -32700,
        b"[]": -32600,
        b'{"id": [], "method": "ping"}': -32600,
        b'{"id": 1, "method": 7}': -32600,
        b'{"jsonrpc": "2.0", "id": 1, "method": "no/such"}': -32601,
    }.items():
        wire.write(line)
        assert wire.read()["error"]["code"] == code, line[:40]
    wire.write(b'{"jsonrpc": "2.0", "id": "mine", "method": "tools/call", "params": 3}')
    assert wire.read()["id"] == "mine"
    wire.write(b'\r\n{"method": "notifications/cancelled", "params": {"requestId": {}}}')
    wire.write(b'\xef\xbb\xbf{"jsonrpc": "2.0", "id": 2, "method": "ping"}\r')
    assert wire.read() == {"jsonrpc": "2.0", "id": 2, "result": {}}


def test_a_slow_call_holds_up_no_other_and_is_answered_after_the_input_ends(machine, server):
    wire = machine.wire()
    machine.proxy.mode = "hung"
    wire.send("tools/call", "slow", name="memory_list")
    wire.send("ping", "quick")
    assert wire.read()["id"] == "quick"
    wire.process.stdin.close()
    machine.proxy.mode = "open"
    assert not wire.read()["result"]["isError"]
    assert wire.process.wait(60) == 0


def test_an_excluded_project_has_no_tools_and_sends_nothing(machine, api, project):
    settings = machine.home / "hooks.json"
    settings.write_text(json.dumps({"exclude_projects": [project]}))
    wire = machine.wire()
    assert "instructions" not in wire.ask("initialize", protocolVersion="2025-11-25")
    assert wire.ask("tools/list")["tools"] == []
    refused = wire.call("memory_store", content="The merger closes in May")
    assert refused["isError"] and "excluded" in refused["content"][0]["text"]

    settings.write_text("{")
    assert "hooks.json is not valid" in wire.call("memory_store", content="x")["content"][0]["text"]

    settings.unlink()
    assert wire.read()["method"] == "notifications/tools/list_changed"
    assert wire.call("memory_list")["structuredContent"]["results"] == []
