import json
from contextlib import asynccontextmanager

import asyncpg
import pytest

from memsys_operator.metrics import OperatorMetrics
from tests.operator.world import MISSING_IMAGE, World
from tests.support.api import Api
from tests.support.embedding_mock import EmbeddingMock
from tests.support.server import Server
from tests.support.waiting import eventually

NO_OTHER_SESSION_WAS_LEFT = """SELECT count(pg_terminate_backend(pid)) = 0 FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid()"""
SETTINGS = {
    "MEMSYS_LOG_FORMAT": "json",
    "MEMSYS_ADMIN_TOKEN": "ocelot-admin",
    "MEMSYS_EMBEDDER": "openai",
    "MEMSYS_OPENAI_API_KEY": "ocelot-key",
}


@pytest.fixture(scope="package")
def embedder():
    with EmbeddingMock() as running:
        yield running


@pytest.fixture(scope="package")
async def database_url(new_database):
    return await new_database()


@pytest.fixture(scope="package")
async def postgres(database_url):
    connection = await asyncpg.connect(database_url)
    yield connection
    await connection.close()


@pytest.fixture(scope="package")
async def server(database_url, postgres, embedder, tmp_path_factory):
    """Set up as in a pod, with some history. Tests may make it fail."""
    places = {"MEMSYS_DATABASE_URL": database_url, "MEMSYS_OPENAI_URL": embedder.url}
    with Server(tmp_path_factory.mktemp("server") / "home", None, SETTINGS | places) as running:
        await postgres.executemany(
            """INSERT INTO canary_runs (kind, started_at, passed, report)
            VALUES ($1, now() - interval '1 hour', $2, $3)""",
            [
                ("interval", True, json.dumps({"recall": 0.95, "p95_ms": 40})),
                ("doctor", False, json.dumps({"recall": 0.2})),
                ("upgrade", False, json.dumps({"recall": 0.1})),
            ],
        )
        await postgres.executemany(
            """INSERT INTO backup_runs (kind, finished_at, ok, report)
            VALUES ($1, now() - $2 * interval '1 day', $3, $4)""",
            [
                ("backup", 3, True, '{"bytes": 700}'),
                ("backup", 1, False, "{}"),
                ("drill", 2, True, "{}"),
            ],
        )
        api = Api(running.http, "first")
        running.wait_until_healthy()
        assert api.call("memory_recall", query="POISON")["degraded"]
        yield running


@pytest.fixture
def operator_metrics():
    """Of a system with a canary, a backup, a drill and a failed upgrade behind it."""
    world, metrics = World(profile="small"), OperatorMetrics()
    world.record_run("ttl-sweep")
    world.reports["interval"] = {"recall": 0.95, "p95_ms": 40}
    world.settle().fire("team-backup").end_job(bytes=700, memories=3)
    world.fire("team-drill").end_job()
    world.settle(60).change(profile="small", image=MISSING_IMAGE).end_job(bytes=800, memories=4)
    with metrics.reconciling():
        metrics.observe("agents", "team", world.settle(900).status())
    return metrics


@pytest.fixture
def postgres_outage(postgres_url):
    """Shuts everyone out of a database, but for the one connection that it is given."""

    @asynccontextmanager
    async def outage(spared):
        admin = await asyncpg.connect(postgres_url)
        name = await spared.fetchval("SELECT current_database()")
        await admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        try:
            await eventually(lambda: spared.fetchval(NO_OTHER_SESSION_WAS_LEFT))
            yield
        finally:
            await admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
            await admin.close()

    return outage
