"""Every provider's embedding route, with switchable faults. The slow suite uses a real Ollama."""

import zlib
from typing import NamedTuple

from tests.support.json_mock import JsonMock

MEANINGS = {"automobile": "car", "physician": "doctor"}


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict
    model: str
    texts: list


class EmbeddingMock(JsonMock):
    """Its vectors are bags of words, in which a few synonyms agree. Each model has its own."""

    def __init__(self):
        super().__init__()
        self.mode = "working"
        self.dimension = 64
        self.edition = 1
        """Change it, and the same names give other models."""
        self.max_characters = 10_000
        self.reply = None
        """A status and a body, to answer every request with."""
        self.allowance = None
        """A semaphore with a permit for each batch of several texts."""
        self.requests = []

    @property
    def inputs(self):
        return [text for request in self.requests for text in request.texts]

    def answer(self, path, headers, body):
        request = _read(path, headers, body)
        self.requests.append(request)
        texts = request.texts
        if self.mode == "hung":
            self._closing.wait()
        while len(texts) > 1 and self.allowance and not self._closing.is_set():
            if (allowance := self.allowance) and allowance.acquire(timeout=0.02):
                break
        if self.reply:
            return self.reply
        if self.mode == "quoting":
            return 500, {"error": f"failed on {texts} from {request.headers.get('authorization')}"}
        if self.mode == "no model":
            return 404, {"error": "model not found"}
        if self.mode == "broken" or any("POISON" in text for text in texts):
            return 500, {"error": "the runner crashed"}
        if any(len(text) > self.max_characters for text in texts):
            return 400, {"error": "the input length exceeds the context length"}
        vectors = [self.vector(request.model, text) for text in texts]
        if request.path.endswith(":batchEmbedContents"):
            return 200, {"embeddings": [{"values": vector} for vector in vectors]}
        if request.path.endswith("/embeddings"):  # in another order, as the API allows
            return 200, {
                "data": [{"index": i, "embedding": v} for i, v in enumerate(vectors)][::-1]
            }
        return 200, {"embeddings": vectors}

    def vector(self, model, text):
        if self.mode == "zeros":
            return [0.0] * self.dimension
        vector = [0.01] * self.dimension
        for word in text.lower().split():
            vector[zlib.crc32(MEANINGS.get(word, word).encode()) % self.dimension] += 1
        turn = zlib.crc32(f"{model} {self.edition}".encode()) % self.dimension
        return vector[turn:] + vector[:turn]


def _read(path, headers, body):
    headers = {name.lower(): value for name, value in headers.items()}
    if requests := body.get("requests"):
        texts = [request["content"]["parts"][0]["text"] for request in requests]
        return Request(path, headers, body, requests[0]["model"], texts)
    return Request(path, headers, body, body["model"], body["input"])
