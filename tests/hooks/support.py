"""A user's machine to run the hook on, and a small server that records what it is sent."""

import json
import shutil
import subprocess
import sys
import threading
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

from memsys.assets import asset
from memsys_hooks import sender, spool
from tests.support.ports import reserve_port
from tests.support.server import wait_until

HOOK = [sys.executable, "-IS", str(asset("hooks/plugin") / "hook.py")]


class Recorder:
    """`mode` is up, hung, dribbling, chunked or a status. `results` are by hook event."""

    def __init__(self, tls=None):
        self.port, self.tls, self.token = reserve_port(), tls, f"token-{uuid.uuid4().hex}"
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.mode, self.results, self.too_large = "up", {}, "TOO LARGE"
        self.requests, self.events, self.other_posts, self.unanswered = [], [], [], []
        self._server, self._stopped = None, threading.Event()

    def start(self):
        handler = type("Handler", (_Handler,), {"recorder": self})
        self._stopped.clear()
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), handler)
        if self.tls:
            self._server.socket = self.tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def stop(self):
        self._stopped.set()
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def names(self):
        return [event["hook"]["hook_event_name"] for event in self.events]

    def turns(self):
        return [turn["text"] for event in self.events for turn in event.get("turns", [])]

    __enter__ = start

    def __exit__(self, *exception):
        self.stop()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        recorder, mode = self.recorder, self.recorder.mode
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        body = json.loads(text)
        if self.path != "/v1/hooks":
            recorder.other_posts.append((self.path, body))
            return self._reply(200, {})
        if self.headers["Authorization"] != f"Bearer {recorder.token}":
            mode = 401
        if recorder.too_large in text:
            mode = 413
        if mode not in ("up", "chunked"):
            recorder.unanswered += body["events"]
            return self._reply(mode, {}) if isinstance(mode, int) else self._stall(mode)
        recorder.requests.append(body)
        recorder.events += body["events"]
        results = [
            {"id": event["id"], "status": "done"}
            | recorder.results.get(event["hook"]["hook_event_name"], {})
            for event in body["events"]
        ]
        self._reply(200, {"results": results}, is_chunked=mode == "chunked")

    def _reply(self, status, body, is_chunked=False):
        data = json.dumps(body).encode()
        self.send_response(status)
        if is_chunked:
            self.send_header("Transfer-Encoding", "chunked")
            data = b"".join(b"%x\r\n%s\r\n" % (len(p), p) for p in (data[:9], data[9:], b""))
        else:
            self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _stall(self, mode):
        with suppress(OSError):
            while self.recorder.mode == mode and not self.recorder._stopped.wait(0.02):
                self.wfile.write(b"H" if mode == "dribbling" else b"")

    def log_message(self, *arguments):
        pass


class Machine:
    """A home, a repository named `shop` and one conversation in it."""

    def __init__(self, folder, url, token):
        self.folder, self.home, self.cwd = folder, folder / "my home", folder / "shop"
        self.session, self.transcript = str(uuid.uuid4()), folder / "transcript.jsonl"
        (self.cwd / ".git").mkdir(parents=True)
        (self.cwd / ".git/HEAD").write_text("ref: refs/heads/main\n")
        self.home.mkdir()
        (self.home / "url").write_text(url)
        (self.home / "token").write_text(token)
        self.environment = {
            "HOME": str(folder),
            "PATH": str(folder / "bin"),
            "MEMSYS_HOME": str(self.home),
            "MEMSYS_HOOK_SECONDS": "60",
        }

    def settings(self, **values):
        (self.home / "hooks.json").write_text(json.dumps(values))

    def event(self, name, **fields):
        return {
            "session_id": self.session,
            "transcript_path": str(self.transcript),
            "cwd": str(self.cwd),
            "hook_event_name": name,
        } | fields

    def launch(self, stdin, command=HOOK, **environment):
        file = self.folder / f"stdin-{uuid.uuid4().hex}"
        file.write_bytes(stdin if isinstance(stdin, bytes) else json.dumps(stdin).encode())
        with file.open() as source:
            return subprocess.Popen(
                command,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=self.folder,
                env=self.environment | environment,
            )

    @staticmethod
    def finish(process):
        """What the hook printed. It must exit 0, with nothing on stderr."""
        output, errors = process.communicate(timeout=120)
        assert (process.returncode, errors) == (0, b"")
        return json.loads(output or "{}")

    def run(self, stdin, command=HOOK, **environment):
        return self.finish(self.launch(stdin, command, **environment))

    def fire(self, name, **fields):
        return self.run(self.event(name, **fields))

    def prompt(self, text):
        return self.fire("UserPromptSubmit", prompt=text, prompt_id=str(uuid.uuid4()))

    def tool(self, tool, given, response=None, name="PostToolUse"):
        fields = {"tool_name": tool, "tool_input": given, "tool_use_id": uuid.uuid4().hex}
        return self.fire(name, **fields, **({"tool_response": response} if response else {}))

    def line(self, content, role="user", **fields):
        message = {"role": role, "content": content}
        line = {"type": role, "uuid": str(uuid.uuid4()), "cwd": str(self.cwd), "message": message}
        return json.dumps(line | {"timestamp": datetime.now(UTC).isoformat()} | fields) + "\n"

    def write(self, *lines):
        with self.transcript.open("a") as file:
            file.writelines(lines)

    def spool(self):
        with patch.dict("os.environ", self.environment, clear=True):
            return spool.state()

    def drain(self):
        with patch.dict("os.environ", self.environment, clear=True):
            wait_until(lambda: sender.flush(60), what="the spool to empty")

    def stored(self):
        """Everything in the home, as one text."""
        texts = []
        for file in self.home.rglob("*"):
            with suppress(FileNotFoundError):
                texts.append(file.read_text() if file.is_file() else "")
        return "".join(texts)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        shutil.rmtree(self.home / "spool", ignore_errors=True)  # which ends its sender


def context_of(output):
    return output["hookSpecificOutput"]["additionalContext"]
