"""Memgraph, the graph index: one pod on one volume."""

from kubernetes.utils import parse_quantity

from memsys_operator import names
from memsys_operator.builders import common, network, pods
from memsys_operator.builders.part import Part
from memsys_operator.resource import Manifest, MemorySystem, Resources

COMPONENT = "memgraph"
DEFAULT_IMAGE = "memgraph/memgraph:3.12.0"
DEFAULT_STORAGE = "5Gi"
DEFAULT_RESOURCES = Resources(requests={"cpu": "50m", "memory": "256Mi"}, limits={"memory": "2Gi"})
PORT = 7687
UID, GID = 101, 103
PROGRAM = pods.Program(COMPONENT, DEFAULT_IMAGE, DEFAULT_RESOURCES, UID, GID)
USER = "memsys"
PASSWORD_KEY = "password"
VOLUME_PATH = "/var/lib/memgraph"


def client_env(system: MemorySystem) -> list[Manifest]:
    settings = system.spec.memgraph
    if settings.external:
        secret = settings.external.secret_name
        return [
            pods.secret_env(f"MEMSYS_MEMGRAPH_{key.upper()}", secret, key, optional=True)
            for key in ("url", "user", PASSWORD_KEY)
        ]
    if not system.spec.runs(settings):
        return []
    url = f"bolt://{names.object_name(system, COMPONENT)}:{PORT}"
    return [
        *pods.envs(MEMSYS_MEMGRAPH_URL=url, MEMSYS_MEMGRAPH_USER=USER),
        _password_env(system, "MEMSYS_MEMGRAPH_PASSWORD"),
    ]


def build(system: MemorySystem) -> Part:
    settings = system.spec.memgraph
    claim = common.volume_claim(system, COMPONENT, settings, DEFAULT_STORAGE)
    template = pods.template(
        system,
        PROGRAM,
        settings,
        container=_container(system),
        mounts={VOLUME_PATH: pods.claimed(claim), "/var/log/memgraph": pods.scratch("log")},
        # It refuses a data folder that its own user does not own, such as the volume's top.
        setup=[pods.data_folder_setup(VOLUME_PATH)],
    )
    callers = network.callers(PORT, *network.engines(system))
    return Part(
        COMPONENT,
        workload=common.stateful_set(system, COMPONENT, template),
        support=[
            network.policy(system, COMPONENT, [callers], egress=[]),
            common.service(system, COMPONENT, "bolt", PORT),
        ],
        secrets=[common.generated_secret(system, COMPONENT, PASSWORD_KEY)],
        volumes=[claim],
        rebuildable=True,
        data_tied_to_secrets=True,  # it takes a password only when it creates the user
    )


def _password_env(system: MemorySystem, name: str) -> Manifest:
    return pods.secret_env(name, names.secret_name(system, COMPONENT), PASSWORD_KEY)


def _container(system: MemorySystem) -> Manifest:
    args = [
        f"--data-directory={VOLUME_PATH}/{pods.DATA_FOLDER}",
        f"--bolt-port={PORT}",
        "--storage-properties-on-edges=true",
        "--telemetry-enabled=false",
        "--log-file=",
        "--also-log-to-stderr=true",
    ]
    limits = (system.spec.memgraph.resources or DEFAULT_RESOURCES).limits or {}
    if "memory" in limits:
        # By default it plans for the node's whole memory, and is killed where it could refuse.
        limit = int(parse_quantity(limits["memory"]))  # type: ignore[no-untyped-call]
        args.append(f"--memory-limit={max(1, limit * 4 // 5 // 2**20)}")
    listens = {"tcpSocket": {"port": "bolt"}}
    return {
        "args": args,
        "ports": [{"name": "bolt", "containerPort": PORT}],
        "env": [
            pods.data_folder_env(),
            pods.env("MEMGRAPH_USER", USER),
            _password_env(system, "MEMGRAPH_PASSWORD"),
        ],
        **pods.store_probes(listens, listens),
    }
