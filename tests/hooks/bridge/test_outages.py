import asyncio
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.api import mcp_call
from tests.support.ports import reserve_port
from tests.support.server import wait_until


def error_of(result):
    assert result["isError"], result
    return result["content"][0]["text"]


@contextmanager
def losing_replies(server, losses):
    """Passes calls on, but cuts the line in place of the first replies. Gives their bodies."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = dict(self.headers)
            reply = server.http.request(self.command, self.path, headers=headers, content=body)
            if b"tools/call" in body:
                calls.append(body)
                if len(calls) <= losses:
                    return
            self.send_response(reply.status_code)
            self.end_headers()
            self.wfile.write(reply.content)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as front:
        threading.Thread(target=front.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{front.server_port}", calls
        front.shutdown()


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_first_call_after_an_outage_works(machine, mode):
    async with machine.client(mode=mode) as client:
        await mcp_call(client, "memory_store", content="Before the outage")
        machine.proxy.mode = "refusing"
        failed = await client.call_tool("memory_store", {"content": "During the outage"})
        assert failed.is_error and "was not carried out" in failed.content[0].text
        machine.proxy.mode = "open"
        listed = await mcp_call(client, "memory_list")
        assert [each["content"] for each in listed["results"]] == ["Before the outage"]


def test_a_port_that_never_answers_leaves_no_write_in_doubt(machine):
    machine.proxy.mode = "hung"
    failed = machine.wire("link.PROBE_SECONDS = 0.1").call("memory_promote", id="1", tier="hot")
    assert "timed out" in error_of(failed) and "was not carried out" in error_of(failed)


def test_a_call_waits_out_a_short_outage_and_revives_the_forward(machine, tmp_path):
    revived = tmp_path / "revived"
    machine.connect(url=f"http://127.0.0.1:{reserve_port()}", revive=["touch", str(revived)])
    wire = machine.wire("link.RETRY_SECONDS = 100")
    wire.send("tools/call", "dropped", name="memory_store", arguments={"content": "Cancelled"})
    wire.send("notifications/cancelled", None, requestId="dropped")
    wire.send("tools/call", "kept", name="memory_list")
    wait_until(revived.exists)
    wire.ask("ping")
    machine.connect()
    reply = wire.read()
    assert reply["id"] == "kept" and not reply["result"]["isError"]


def test_a_new_token_holds_from_the_next_call(machine):
    wire = machine.wire()
    for token, cause in {
        "revoked": "does not accept",
        "": "no usable",
        "a\nb": "no usable",
    }.items():
        machine.connect(token=token)
        assert cause in error_of(wire.call("memory_list"))
    machine.connect(url="ftp://127.0.0.1")
    assert "not an HTTP URL" in error_of(wire.call("memory_list"))
    machine.connect()
    assert not wire.call("memory_list")["isError"]


def test_a_store_whose_reply_is_lost_is_repeated_and_stored_once(machine, server):
    with losing_replies(server, 1) as (url, calls):
        machine.connect(url=url)
        wire = machine.wire("link.RETRY_SECONDS = 100")
        wire.ask("tools/list")
        # Of this kind, the same words would otherwise make a second memory.
        assert not wire.call("memory_store", content="Hello", kind="conversation")["isError"]
        assert len(calls) == 2
        assert len(wire.call("memory_list")["structuredContent"]["results"]) == 1


def test_any_other_write_whose_reply_is_lost_is_not_repeated(machine, server):
    with losing_replies(server, 2) as (url, calls):
        machine.connect(url=url)
        wire = machine.wire("link.RETRY_SECONDS = 100")
        wire.ask("tools/list")
        failed = wire.call("memory_create", items=[{"content": "Hello", "kind": "conversation"}])
        assert "may have been carried out" in error_of(failed) and len(calls) == 1
        assert len(wire.call("memory_list")["structuredContent"]["results"]) == 1
        assert len(calls) == 3


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_start_without_the_server_offers_what_was_last_seen(machine, mode):
    async with machine.client(mode=mode) as client:
        seen = client.instructions, (await client.list_tools()).tools
    machine.proxy.mode = "refusing"
    async with machine.client(mode=mode) as client:
        assert (client.instructions, (await client.list_tools()).tools) == seen


async def test_tools_never_seen_are_announced_when_the_server_returns(machine):
    (machine.home / "hooks").mkdir()
    (machine.home / "hooks/tools.json").write_text('{"instructions": "", "tools": [')
    machine.proxy.mode = "refusing"
    async with machine.client(mode="auto") as client, asyncio.timeout(120):
        assert client.protocol_version == "2026-07-28"
        assert (await client.list_tools()).tools == []
        async with client.listen(tools_list_changed=True) as changes:
            machine.proxy.mode = "open"
            await anext(changes)
        assert (await client.list_tools()).tools
