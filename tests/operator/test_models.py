"""Pulling models, against a scripted Ollama."""

import json
import queue
from datetime import datetime, timedelta
from types import SimpleNamespace

import httpx
import pytest

from memsys_operator.builders import ollama
from memsys_operator.models import Models
from memsys_operator.pod_calls import PodCalls
from tests.cluster.kubectl import eventually
from tests.operator.fake_kube import CREATED
from tests.operator.systems import system

POD = {"metadata": {"name": "team-ollama-0", "uid": "pod-1"}, "status": {"podIP": "127.0.0.1"}}
END = None


class Ollama:
    def __init__(self):
        self.present = []
        self.pulled = []
        self.is_reachable = True
        self._updates = queue.Queue()
        http = httpx.Client(transport=httpx.MockTransport(self._answer))
        self._models = Models(PodCalls(SimpleNamespace(in_cluster=True), http))

    def send(self, *updates):
        for update in updates:
            self._updates.put(update)

    def findings(self, model="tiny", seconds=0):
        now = datetime.fromisoformat(CREATED) + timedelta(seconds=seconds)
        return self._models.provide(POD, {model: "spec.embedding.model"}, now)

    def reported(self, words, seconds=0):
        def matching():
            return next((f for f in self.findings(seconds=seconds) if words in f.message), None)

        return eventually(matching, words, seconds=10)

    def _answer(self, request):
        if not self.is_reachable:
            raise httpx.ConnectTimeout("no answer")
        if request.url.path == "/api/tags":
            return httpx.Response(200, json={"models": [{"name": name} for name in self.present]})
        self.pulled.append(json.loads(request.content)["model"])
        return httpx.Response(200, content=self._stream())

    def _stream(self):
        for update in iter(self._updates.get, END):
            if isinstance(update, Exception):
                raise update
            yield json.dumps(update).encode() + b"\n"


@pytest.fixture
def server():
    server = Ollama()
    yield server
    server.send(END)


@pytest.mark.parametrize("name", ["tiny", "Tiny:latest", "registry.ollama.ai/library/tiny"])
def test_a_model_that_is_present_is_not_pulled(server, name):
    server.present = ["tiny:latest"]
    assert server.findings(name) == []


def test_a_pull_is_made_once_and_shows_its_progress(server):
    server.present = ["tiny:other-tag"]
    server.send({"digest": "a", "total": 6_000_000, "completed": 2_000_000})
    server.send({"digest": "b", "total": 2_000_000})
    finding = server.reported("25% of 8 MB", seconds=600)
    assert (finding.fault, finding.progress) == (False, "tiny 25%")

    server.present.append("tiny:latest")
    server.send({"status": "success"})
    assert server.findings() == [] and server.pulled == ["tiny"]


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ({"error": "no space left on device"}, "no space left on device"),
        (END, "ended before the model was complete"),
        (httpx.ReadTimeout("silent"), "ReadTimeout"),
    ],
)
def test_a_failure_inside_a_200_reply_is_a_fault_until_a_retry_gets_going(server, ending, cause):
    server.send({"status": "pulling manifest"}, ending)
    finding = server.reported(cause)
    assert finding.fault and "spec.embedding.model" in finding.message
    assert server.findings(seconds=5) == [finding] and server.pulled == ["tiny"]

    assert server.findings(seconds=60) == [finding]
    server.send({"digest": "a", "total": 10, "completed": 5})
    assert not server.reported("50%", seconds=60).fault


def test_an_ollama_that_does_not_answer_becomes_a_fault_when_that_lasts(server):
    server.is_reachable = False
    assert [finding.fault for s in (0, 60) for finding in server.findings(seconds=s)] == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("spec", "in_use", "wanted"),
    [
        ({}, None, ["nomic-embed-text"]),
        ({"ollama": {"chatModel": "chat"}}, "onnx:m", ["nomic-embed-text", "chat"]),
        ({"embedding": {"model": "new:v2"}}, "ollama:old:v1@256", ["old:v1", "new:v2"]),
        ({"embedding": {"provider": "onnx"}}, "onnx:m", []),
        ({"embedding": {"provider": "ollama", "url": "http://gpu:11434"}}, "ollama:m", []),
    ],
)
def test_the_models_wanted_are_those_asked_for_and_the_one_still_in_use(spec, in_use, wanted):
    assert list(ollama.models(system(profile="full", **spec), in_use)) == wanted


@pytest.mark.parametrize(
    ("spec", "address"),
    [
        ({}, "http://team-ollama:11434"),
        ({"embedding": {"provider": "ollama", "url": "http://gpu:1"}}, "http://team-ollama:11434"),
        ({"ollama": {"chatModel": "chat", "external": {"secretName": "theirs"}}}, "theirs"),
    ],
)
def test_the_server_is_given_the_chat_model_and_the_ollama_that_holds_it(spec, address):
    model, url = ollama.chat_env(system(profile="full", **{"ollama": {"chatModel": "chat"}} | spec))
    assert model == {"name": "MEMSYS_CHAT_MODEL", "value": "chat"}
    assert url["name"] == "MEMSYS_CHAT_URL"
    assert (url.get("value") or url["valueFrom"]["secretKeyRef"]["name"]) == address
    assert ollama.chat_env(system(profile="full")) == []
