"""A model on loopback that says and calls what a test tells it to, and keeps what it was sent."""

import json
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

UNSCRIPTED = "Nothing is scripted for this."


@dataclass
class Call:
    tool: str
    arguments: dict


class Result(NamedTuple):
    is_error: bool
    text: str


def bash(command):
    return Call("Bash", {"command": command})


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content):
    parts = (block.get("text") or _text(block.get("content", [])) for block in _blocks(content))
    return "\n".join(part for part in parts if part)


class Request:
    def __init__(self, body):
        self.body = body
        self.messages = body["messages"]
        self.tools = [tool["name"] for tool in body.get("tools", [])]

    @property
    def text(self):
        """All that the model is told, without what it said itself."""
        return self._told(0)

    @property
    def news(self):
        """What it is told since it last spoke."""
        spoken = [n for n, message in enumerate(self.messages) if message["role"] == "assistant"]
        return self._told(spoken[-1] if spoken else 0)

    @property
    def result(self):
        """The newest tool result."""
        blocks = [block for message in self.messages for block in _blocks(message["content"])]
        *_, last = (block for block in blocks if block["type"] == "tool_result")
        return Result(bool(last.get("is_error")), _text(last["content"]))

    def _told(self, start):
        told = (message for message in self.messages[start:] if message["role"] != "assistant")
        return "\n".join(_text(message["content"]) for message in told)


class ScriptedModel:
    def __init__(self):
        self.requests = []
        self.failures = []
        self._scripts = {}
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if self.path.partition("?")[0] != "/v1/messages":
                    self.send_error(404)
                    return
                step = model._next_step(Request(body))
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                for event in _events(step, body["model"]):
                    data = f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"
                    self.wfile.write(data.encode())

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def script(self, cue, *steps):
        """Answers the message that holds `cue` with the steps, one a request.

        A step is text to say, a Call, or a function of the request that returns either.
        Returns the list that the requests for these steps will be in.
        """
        self._scripts[cue] = (steps, seen := [])
        return seen

    def _next_step(self, request):
        self.requests.append(request)
        position = 0
        for message in reversed(request.messages):
            position += message["role"] == "assistant"
            if message["role"] == "user" and (cue := self._cue_in(message)):
                steps, seen = self._scripts[cue]
                if position >= len(steps):
                    break
                seen[position:] = [request]  # a retry takes the place of the first attempt
                return self._take(steps[position], request)
        return UNSCRIPTED

    def _cue_in(self, message):
        # A reminder may quote an earlier prompt, as a recalled memory does.
        texts = (block.get("text", "") for block in _blocks(message["content"]))
        said = "\n".join(text for text in texts if not text.startswith("<system-reminder>"))
        return next((cue for cue in reversed(self._scripts) if cue in said), None)

    def _take(self, step, request):
        try:
            return step(request) if callable(step) else step
        except Exception as failure:  # it is raised in the test's own thread
            self.failures.append(failure)
            return UNSCRIPTED

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()


def _events(step, model):
    name = uuid.uuid4().hex
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        reason = "tool_use"
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
        reason = "end_turn"
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": f"msg_{name}", "type": "message", "role": "assistant", "model": model}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]
