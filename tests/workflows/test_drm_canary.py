from contextlib import asynccontextmanager

import pytest

from memsys.canary.corpus import ENTRIES
from memsys.checks import lures
from memsys.engine import Engine
from memsys.model.access import ADMIN, CANARY_PROJECTS, Context
from memsys.settings import Settings
from memsys.storage.database import Database
from memsys_workflows.runner import run_here
from tests.support.engines import store, store_all
from tests.support.proxy import proxy_to
from tests.support.runs import run_checked
from tests.support.served import be_patient, minilm

NAME = "drm-canary"
FACTS = ["Staging deploys need the VPN", "The billing service is written in Go"]
ZERO = {"lured": 0, "missed": 0, "failed_checks": 0}


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    be_patient(monkeypatch)


@pytest.fixture
def short(monkeypatch):
    monkeypatch.setattr(lures, "ENTRIES", ENTRIES[:3])


@asynccontextmanager
async def worker(url, embedder, **settings):
    """A system of its own, which these tests break, with no server to mend it."""
    if embedder:
        await embedder.prepare()
    engine = Engine(Database(url), embedder, settings=Settings(**settings))
    engine.upkeep.is_left_to_servers = True
    async with engine:
        await engine.upkeep.start_models(100)
        yield engine


async def contents(engine):
    return {content for (content,) in await engine.database.fetch("SELECT content FROM memories")}


@pytest.mark.parametrize("has_embedder", [True, False])
async def test_an_empty_system_passes_with_zero_counts(new_database, has_embedder):
    async with worker(await new_database(), minilm() if has_embedder else None) as engine:
        record = await run_here(engine, NAME)
        assert (record.error, record.counts, record.output["recall"]) == (None, ZERO, 1)
        assert "24 of 24" in record.output["checks"][0]["detail"]
        assert await contents(engine) == set()


async def test_it_clears_only_its_own_and_fails_on_a_broken_index(new_database, context, short):
    async with worker(await new_database(), minilm()) as engine:
        await store_all(engine, context, FACTS)
        await store(engine, Context(ADMIN, CANARY_PROJECTS["interval"]), "of the operator's run")
        await store(engine, Context(ADMIN, lures.PROJECT), "left by a killed run")
        assert (await run_checked(engine, context, NAME)).counts == ZERO
        assert await contents(engine) == {*FACTS, "of the operator's run"}

        await engine.database.execute("DELETE FROM vectors")
        record = await run_here(engine, NAME)
        assert record.status == "failed" and record.error.startswith("IndexDrifted: vectors")
        assert record.counts["failed_checks"] == 1 and not record.output["passed"]
        assert [drift.index for drift in (await engine.inspector.inspect(ADMIN)).drifts] == [
            "vectors"
        ]
        assert await engine.database.fetch("SELECT FROM canary_runs") == []

        await engine.database.execute("DELETE FROM postings")
        assert "memsys reindex lexical" in (await run_here(engine, NAME)).error
        assert await contents(engine) == {*FACTS, "of the operator's run"}


async def test_a_lure_that_comes_first_fails_the_run(new_database, monkeypatch):
    asks_for_the_lure = ENTRIES[0]._replace(keywords=ENTRIES[4].keywords)
    monkeypatch.setattr(lures, "ENTRIES", [asks_for_the_lure, *ENTRIES[1:5]])
    async with worker(await new_database(), None) as engine:
        record = await run_here(engine, NAME)
    assert record.error.startswith("LowRecall: questions: 3 of 4") and record.counts["lured"] == 1


async def test_a_dead_qdrant_fails_the_run_though_postgres_answers(new_database, qdrant, short):
    with proxy_to(qdrant.url) as proxy:
        settings = {
            "qdrant_url": f"http://127.0.0.1:{proxy.port}",
            "qdrant_api_key": qdrant.key,
        }
        async with worker(await new_database(), minilm(), **settings) as engine:
            record = await run_here(engine, NAME)
            assert record.error is None and record.output["checks"][-1]["name"] == "qdrant"
            proxy.mode = "refusing"
            record = await run_here(engine, NAME)
    assert record.error.startswith("IndexDown: qdrant") and record.output["recall"] == 1
