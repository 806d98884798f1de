"""One client's requests. Each has a thread, so that a slow one holds up no other."""

import json
import threading
import time
import traceback
import uuid
from contextlib import suppress
from typing import BinaryIO

from memsys_hooks import surveys
from memsys_hooks.bridge import protocol
from memsys_hooks.bridge.link import Excluded, Link, NoAnswer
from memsys_hooks.bridge.offer import Offer
from memsys_hooks.bridge.protocol import Message, params_of

START_SECONDS = 5.0
WATCH_SECONDS = 2.0


class Session:
    def __init__(self, folder: str, output: BinaryIO) -> None:
        self._folder = folder
        self._link = Link(folder)
        self._offer = Offer()
        self._output = output
        self._writing = threading.Lock()
        self._watching = threading.Lock()
        self._revision: str | None = None
        self._running: dict[object, tuple[threading.Thread, threading.Event]] = {}
        self._subscriptions: set[object] = set()
        self._shown: list[Message] = []

    def receive(self, line: bytes) -> None:
        if not line.strip():
            return
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            return self._send(protocol.error(None, protocol.PARSE_ERROR, "the line is not JSON."))
        if isinstance(message, dict) and ("id" not in message or "method" not in message):
            return self._notice(message)
        if not (
            isinstance(message, dict)
            and isinstance(message["id"], (str, int))
            and isinstance(message["method"], str)
        ):
            advice = "send one request a line, with a method and a string or integer id."
            return self._send(protocol.error(None, protocol.INVALID_REQUEST, advice))
        if message["method"] == "subscriptions/listen":
            return self._subscribe(message)
        cancelled = threading.Event()
        thread = threading.Thread(target=self._serve, args=(message, cancelled), daemon=True)
        self._running[message["id"]] = thread, cancelled
        thread.start()

    def finish(self) -> None:
        for thread, _ in list(self._running.values()):
            thread.join()

    def _notice(self, message: Message) -> None:
        """The server keeps no session, so no notification means anything to it."""
        id = params_of(message).get("requestId")
        if message.get("method") == "notifications/cancelled" and isinstance(id, (str, int)):
            self._subscriptions.discard(id)
            if running := self._running.get(id):
                running[1].set()

    def _subscribe(self, request: Message) -> None:
        wanted = params_of(request).get("notifications")
        granted = {}
        if isinstance(wanted, dict) and wanted.get("toolsListChanged"):
            granted["toolsListChanged"] = True
        name = "subscriptions/acknowledged"
        self._send(protocol.notification(name, request["id"], notifications=granted))
        if granted:
            self._subscriptions.add(request["id"])

    def _serve(self, request: Message, cancelled: threading.Event) -> None:
        try:
            reply = self._answer(request, cancelled)
        except NoAnswer as error:
            reply = protocol.failure(request, str(error))
        except Exception:  # the client would wait for ever
            traceback.print_exc()
            reply = protocol.failure(request, "the memsys bridge failed. Run memsys doctor.")
        if not cancelled.is_set():
            self._send(reply)
        self._running.pop(request["id"], None)

    def _answer(self, request: Message, cancelled: threading.Event) -> Message:
        if request["method"] == "ping":
            return protocol.result(request, {})
        if request["method"] in protocol.GREETINGS:
            return self._greet(request)
        if request["method"] == "tools/list":
            return self._list(request)
        if request["method"] == "tools/call":
            call = params_of(request)
            surveys.before_call(str(call.get("name")), call.get("arguments"), self._folder)
        may_repeat = request["method"] != "tools/call" or self._make_repeatable(params_of(request))
        return self._link.insist(request, self._revision, may_repeat, cancelled)

    def _make_repeatable(self, call: Message) -> bool:
        """Whether the call may arrive twice. A write may once it has an idempotency key."""
        tool = self._offer.tool(call.get("name"))
        arguments = call.get("arguments")
        takes_key = "idempotency_key" in tool.get("inputSchema", {}).get("properties", {})
        if takes_key and isinstance(arguments, dict):
            arguments["idempotency_key"] = arguments.get("idempotency_key") or uuid.uuid4().hex
            return True
        return tool.get("annotations", {}).get("readOnlyHint") is True

    def _greet(self, request: Message) -> Message:
        try:
            reply = self._link.ask(request, None, START_SECONDS)
            if "result" in reply:
                reply["result"]["capabilities"].update(protocol.CAPABILITIES)
                self._offer.keep(instructions=reply["result"].get("instructions", ""))
        except Excluded:
            reply = protocol.greeting(request, None)
        except NoAnswer:
            reply = protocol.greeting(request, self._offer.instructions)
        self._revision = reply.get("result", {}).get("protocolVersion")
        return reply

    def _list(self, request: Message) -> Message:
        try:
            return self._fetch_tools(request)
        except NoAnswer as error:
            self._shown = [] if isinstance(error, Excluded) else self._offer.tools
        if self._watching.acquire(blocking=False):
            threading.Thread(target=self._watch, args=(request,), daemon=True).start()
        return protocol.result(request, {"tools": self._shown})

    def _fetch_tools(self, request: Message) -> Message:
        reply = self._link.ask(request, self._revision, START_SECONDS)
        if "result" in reply:
            self._shown = reply["result"]["tools"]
            self._offer.keep(tools=self._shown)
        return reply

    def _watch(self, request: Message) -> None:
        """Tells the client if the server, once it is back, has other tools than were shown."""
        shown = self._shown
        while True:
            time.sleep(WATCH_SECONDS)
            with suppress(NoAnswer):
                self._fetch_tools(request)
                break
        self._watching.release()
        if self._shown != shown:
            for listener in list(self._subscriptions) if protocol.revision_of(request) else [None]:
                self._send(protocol.notification("tools/list_changed", listener))

    def _send(self, message: Message) -> None:
        line = json.dumps(message, separators=(",", ":")).encode() + b"\n"
        with self._writing, suppress(OSError, ValueError):  # the client has gone
            while line:
                line = line[self._output.write(line) :]
