"""Postgres with pgvector: one pod on one volume."""

from memsys_operator import names
from memsys_operator.builders import common, network, pods
from memsys_operator.builders.part import Part
from memsys_operator.resource import Manifest, MemorySystem, Resources

COMPONENT = "postgres"
DEFAULT_IMAGE = "pgvector/pgvector:0.8.6-pg18"
DEFAULT_STORAGE = "10Gi"
DEFAULT_RESOURCES = Resources(requests={"cpu": "100m", "memory": "256Mi"}, limits={"memory": "2Gi"})
PORT = 5432
UID = 999
PROGRAM = pods.Program(COMPONENT, DEFAULT_IMAGE, DEFAULT_RESOURCES, UID)
USER = DATABASE = "memsys"
PASSWORD_KEY = "password"
VOLUME_PATH = "/var/lib/postgresql"
MAX_CONNECTIONS = 300  # a server pod opens up to 14

# Over TCP, because the server that sets up a new volume listens on the socket only.
_IS_READY = ["pg_isready", "-h", "127.0.0.1", "-U", USER, "-d", DATABASE]


def psql_script(*statements: str) -> str:
    """A shell command that runs SQL as the superuser, and keeps its passwords out of the log."""
    lines = ["SET log_min_error_statement = panic;", *statements]
    psql = f"psql -Xqw -v ON_ERROR_STOP=1 -U {USER} -d {DATABASE}"
    return "\n".join([f"{psql} <<'SQL'", *lines, "SQL\n"])


def password_env(system: MemorySystem, name: str) -> Manifest:
    return pods.secret_env(name, names.secret_name(system, COMPONENT), PASSWORD_KEY)


def client_env(system: MemorySystem) -> list[Manifest]:
    if external := system.spec.postgres.external:
        return [
            pods.secret_env("MEMSYS_DATABASE_URL", external.secret_name, "url"),
            pods.secret_env("PGPASSWORD", external.secret_name, PASSWORD_KEY, optional=True),
        ]
    url = f"postgresql://{USER}@{names.object_name(system, COMPONENT)}:{PORT}/{DATABASE}"
    return [pods.env("MEMSYS_DATABASE_URL", url), password_env(system, "PGPASSWORD")]


def build(system: MemorySystem) -> Part:
    settings = system.spec.postgres
    claim = common.volume_claim(system, COMPONENT, settings, DEFAULT_STORAGE)
    template = pods.template(
        system,
        PROGRAM,
        settings,
        container=_container(system),
        mounts={
            VOLUME_PATH: pods.claimed(claim),
            "/var/run/postgresql": pods.scratch("socket"),
            # Parallel index builds need more than a container's 64 MB.
            "/dev/shm": {"name": "shm", "emptyDir": {"medium": "Memory"}},
        },
        grace_seconds=90,
    )
    others = [network.pods_of(system, component) for component in ("n8n", "backup")]
    callers = network.callers(PORT, *network.engines(system), *others)
    return Part(
        COMPONENT,
        workload=common.stateful_set(system, COMPONENT, template),
        support=[
            network.policy(system, COMPONENT, [callers], egress=[]),
            common.service(system, COMPONENT, "postgres", PORT),
        ],
        secrets=[
            common.generated_secret(
                system, COMPONENT, PASSWORD_KEY, needed_by=(names.title(claim),)
            )
        ],
        volumes=[claim],
        essential=True,
    )


def _container(system: MemorySystem) -> Manifest:
    set_password = psql_script(
        r"\getenv password POSTGRES_PASSWORD", f"ALTER ROLE {USER} PASSWORD :'password';"
    )
    start = ["sh", "-ec", f"{' '.join(_IS_READY)}\n{set_password}"]
    return {
        # An error's DETAIL line can quote a memory.
        "args": ["-c", f"max_connections={MAX_CONNECTIONS}", "-c", "log_error_verbosity=terse"],
        "ports": [{"name": "postgres", "containerPort": PORT}],
        "env": [
            # A subfolder: Postgres must own its data folder, and root owns the volume's top.
            pods.env("PGDATA", f"{VOLUME_PATH}/pgdata"),
            pods.env("POSTGRES_USER", USER),
            pods.env("POSTGRES_DB", DATABASE),
            password_env(system, "POSTGRES_PASSWORD"),
            # Without --auth-host, a port-forward would get in with no password.
            pods.env(
                "POSTGRES_INITDB_ARGS",
                "--encoding=UTF8 --locale=C.UTF-8 --auth-local=trust --auth-host=scram-sha-256",
            ),
        ],
        # The image sets the password on an empty volume only, so each start sets it again. This
        # probe waits a day, and none checks liveness: a kill would start a long recovery over.
        "startupProbe": pods.probe({"exec": {"command": start}}, period=1, failures=86400),
        "readinessProbe": pods.probe({"exec": {"command": _IS_READY}}, period=3, failures=3),
    }
