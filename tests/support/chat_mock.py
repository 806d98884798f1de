"""Ollama's chat route, with a scripted answer. The slow suite uses a real Ollama."""

import json
import threading

from tests.support.json_mock import JsonMock


class ChatMock(JsonMock):
    def __init__(self):
        super().__init__()
        self.content = json.dumps({"items": []})
        self.reply = None
        """A status and a body, to answer every request with."""
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.chats = []

    def answer(self, path, headers, body):
        if self.reply or path == "/api/show":
            return self.reply or (200, {"model_info": {}})
        self.chats.append(body)
        self.may_answer.wait()
        return 200, {"message": {"role": "assistant", "content": self.content}, "done": True}

    def __exit__(self, *exception):
        self.may_answer.set()
        super().__exit__(*exception)
