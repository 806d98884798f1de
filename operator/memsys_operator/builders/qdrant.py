"""Qdrant, the vector index: one pod, or several peers in its distributed mode."""

from memsys_operator import names
from memsys_operator.builders import common, network, pods
from memsys_operator.builders.part import Part
from memsys_operator.resource import Manifest, MemorySystem, Resources

COMPONENT = "qdrant"
DEFAULT_IMAGE = "qdrant/qdrant:v1.19.0-unprivileged"
DEFAULT_STORAGE = "5Gi"
DEFAULT_RESOURCES = Resources(requests={"cpu": "50m", "memory": "128Mi"}, limits={"memory": "2Gi"})
PORT = 6333
PEER_PORT = 6335
UID = 1000
PROGRAM = pods.Program(COMPONENT, DEFAULT_IMAGE, DEFAULT_RESOURCES, UID)
API_KEY = "apiKey"
VOLUME_PATH = "/qdrant/storage"


def client_env(system: MemorySystem) -> list[Manifest]:
    settings = system.spec.qdrant
    if settings.external:
        secret = settings.external.secret_name
        url = pods.secret_env("MEMSYS_QDRANT_URL", secret, "url", optional=True)
    elif system.spec.runs(settings):
        secret = names.secret_name(system, COMPONENT)
        url = pods.env("MEMSYS_QDRANT_URL", f"http://{names.object_name(system, COMPONENT)}:{PORT}")
    else:
        return []
    return [
        url,
        pods.secret_env("MEMSYS_QDRANT_API_KEY", secret, API_KEY, optional=True),
        pods.env("MEMSYS_QDRANT_NODES", str(settings.replicas or 1)),
    ]


def build(system: MemorySystem) -> Part:
    settings = system.spec.qdrant
    peers = settings.replicas or 1
    template = pods.template(
        system,
        PROGRAM,
        settings,
        container=_container(system, is_distributed=peers > 1),
        mounts={VOLUME_PATH: {"name": pods.DATA}, "/qdrant/snapshots": pods.scratch("snapshots")},
        setup=[pods.data_folder_setup(VOLUME_PATH)],
    )
    workload = common.stateful_set(system, COMPONENT, template)
    # Only a template gives each pod a claim. Made beforehand under its names, they can be changed.
    stem = f"{pods.DATA}-{workload['metadata']['name']}"
    claims = [
        common.volume_claim(system, COMPONENT, settings, DEFAULT_STORAGE, f"{stem}-{peer}")
        for peer in range(peers)
    ]
    workload["spec"] |= {
        "replicas": peers,
        "serviceName": _peers_name(system),
        "volumeClaimTemplates": [{"metadata": {"name": pods.DATA}, "spec": claims[0]["spec"]}],
    }
    support = [_policy(system), common.service(system, COMPONENT, "http", PORT)]
    if peers > 1:
        support += [_peers_service(system), common.disruption_budget(system, COMPONENT)]
    return Part(
        COMPONENT,
        workload,
        support,
        secrets=[common.generated_secret(system, COMPONENT, API_KEY)],
        volumes=claims,
        rebuildable=True,
    )


def _container(system: MemorySystem, *, is_distributed: bool) -> Manifest:
    env = [
        pods.data_folder_env(),
        pods.expanded_env("QDRANT__STORAGE__STORAGE_PATH", f"{VOLUME_PATH}/{pods.DATA_FOLDER}"),
        pods.secret_env("QDRANT__SERVICE__API_KEY", names.secret_name(system, COMPONENT), API_KEY),
        *pods.envs(
            QDRANT__SERVICE__ENABLE_CORS="false",
            QDRANT__TELEMETRY_DISABLED="true",
            QDRANT_INIT_FILE_PATH="/tmp/qdrant-initialized",
        ),
    ]
    if is_distributed:
        domain = f"{_peers_name(system)}:{PEER_PORT}"
        first = f"{common.stateful_set_name(system, COMPONENT)}-0"
        env += [
            pods.env("QDRANT__CLUSTER__ENABLED", "true"),
            pods.field_env("POD_NAME", "metadata.name"),
            pods.expanded_env("QDRANT_URI", f"http://$(POD_NAME).{domain}"),
            # The peer that finds its own address here founds the cluster.
            pods.env("QDRANT_BOOTSTRAP", f"http://{first}.{domain}"),
        ]
    return {
        "ports": [
            {"name": "http", "containerPort": PORT},
            {"name": "peers", "containerPort": PEER_PORT},
        ],
        "env": env,
        **pods.store_probes(pods.http_get("/livez"), pods.http_get("/readyz")),
    }


def _peers_name(system: MemorySystem) -> str:
    return names.object_name(system, f"{COMPONENT}-peers")


def _peers_service(system: MemorySystem) -> Manifest:
    service = common.service(system, COMPONENT, "peers", PEER_PORT)
    service["metadata"]["name"] = _peers_name(system)
    # Peers become ready only once they have found each other.
    service["spec"] |= {"clusterIP": "None", "publishNotReadyAddresses": True}
    return service


def _policy(system: MemorySystem) -> Manifest:
    peers = network.pods_of(system, COMPONENT)
    return network.policy(
        system,
        COMPONENT,
        [network.callers(PORT, *network.engines(system)), network.callers(PEER_PORT, peers)],
        egress=[{"to": [peers]} | network.on_port(PEER_PORT), network.DNS],
    )
