"""Ollama's chat route, with a scripted answer. The slow suite uses a real Ollama."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ChatMock:
    def __init__(self):
        self.content = json.dumps({"items": []})
        self.reply = None
        """A status and a body, to answer every request with."""
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.chats = []
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, reply = mock.reply or mock._answer(self.path, body)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # a client that gave up
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def _answer(self, path, body):
        if path == "/api/show":
            return 200, {"model_info": {}}
        self.chats.append(body)
        self.may_answer.wait()
        return 200, {"message": {"role": "assistant", "content": self.content}, "done": True}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.may_answer.set()
        self._server.shutdown()
        self._server.server_close()
