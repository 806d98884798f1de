"""Ollama, the server of models: one pod, with the models on its volume."""

import re

from memsys_operator import names
from memsys_operator.builders import common, network, pods
from memsys_operator.builders.part import Installation, Part
from memsys_operator.resource import Manifest, MemorySystem, Resources

COMPONENT = "ollama"
DEFAULT_IMAGE = "ollama/ollama:0.32.15"
DEFAULT_MODEL = "nomic-embed-text"
DEFAULT_STORAGE = "10Gi"
# No limit: what it needs depends on the models.
DEFAULT_RESOURCES = Resources(requests={"cpu": "100m", "memory": "512Mi"})
PORT = 11434
UID = 1000  # the image's own user is root
PROGRAM = pods.Program(COMPONENT, DEFAULT_IMAGE, DEFAULT_RESOURCES, UID)
VOLUME_PATH = "/home/ollama"
EMBEDDING_FIELD = "spec.embedding.model"


def client_env(system: MemorySystem) -> list[Manifest]:
    """Given for any provider: during a change of provider, the old model still serves."""
    spec, name = system.spec, "MEMSYS_OLLAMA_URL"
    if spec.provider == "ollama" and spec.embedding.url:
        return [pods.env(name, spec.embedding.url)]
    return _address_env(system, name)


def chat_env(system: MemorySystem) -> list[Manifest]:
    """With an address of its own, since `embedding.url` may name another Ollama."""
    model, address = system.spec.ollama.chat_model, _address_env(system, "MEMSYS_CHAT_URL")
    return [pods.env("MEMSYS_CHAT_MODEL", model), *address] if model and address else []


def _address_env(system: MemorySystem, name: str) -> list[Manifest]:
    spec = system.spec
    if spec.ollama.external:
        return [pods.secret_env(name, spec.ollama.external.secret_name, "url", optional=True)]
    if spec.runs(spec.ollama):
        return [pods.env(name, f"http://{names.object_name(system, COMPONENT)}:{PORT}")]
    return []


def models(system: MemorySystem, in_use: str | None) -> dict[str, str]:
    """The models that the system's own Ollama must hold, each with the field that asks for it.

    `in_use` is what the server says that it embeds with, which lags behind a change of the spec.
    """
    spec = system.spec
    wanted = {}
    if not (spec.provider == "ollama" and spec.embedding.url):
        if in_use and in_use.startswith("ollama:"):
            without_dimensions = re.sub(r"@\d+$", "", in_use)
            wanted[without_dimensions.removeprefix("ollama:")] = "status.embedding"
        if spec.provider == "ollama":
            model = (spec.embedding.model or DEFAULT_MODEL).removesuffix(":latest")
            wanted[model] = EMBEDDING_FIELD
    if spec.ollama.chat_model:
        wanted[spec.ollama.chat_model] = "spec.ollama.chatModel"
    return wanted


def build(system: MemorySystem, installation: Installation) -> Part:
    settings = system.spec.ollama
    claim = common.volume_claim(system, COMPONENT, settings, DEFAULT_STORAGE)
    container = {
        "ports": [{"name": "http", "containerPort": PORT}],
        "env": pods.envs(
            HOME=VOLUME_PATH,
            OLLAMA_HOST=f"0.0.0.0:{PORT}",
            OLLAMA_KEEP_ALIVE="-1",
            OLLAMA_NO_CLOUD="1",
        ),
        **pods.store_probes(pods.http_get("/"), pods.http_get("/")),
    }
    template = pods.template(
        system,
        PROGRAM,
        settings,
        container=container,
        mounts={VOLUME_PATH: pods.claimed(claim)},
    )
    # It has no password, so this policy is all that guards it.
    callers = network.callers(PORT, *network.engines(system), *network.operator_pods(installation))
    return Part(
        COMPONENT,
        workload=common.stateful_set(system, COMPONENT, template),
        support=[
            network.policy(system, COMPONENT, [callers], egress=None),
            common.service(system, COMPONENT, "http", PORT),
        ],
        volumes=[claim],
        rebuildable=True,
    )
