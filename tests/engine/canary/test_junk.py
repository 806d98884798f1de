"""An embedder that answers with junk fails the canary, and does no lasting harm."""

from datetime import timedelta

import pytest

from memsys import upkeep
from memsys.indexing import spaces
from tests.engine.canary.conftest import FACTS, failed
from tests.support.junk_embedder import JUNK
from tests.support.served import minilm, served
from tests.support.waiting import eventually


@pytest.mark.parametrize("junk", JUNK)
async def test_junk_fails_the_run_and_the_mended_system_heals_unaided(system, junk):
    system.embedder.mode = junk
    (stored,) = await system.store([f"The {junk} physician comes on Fridays"], junk)
    await system.store(["Buy more printer paper", "The lift is out of order"], junk)
    report = await system.canary()
    assert (report.reason, report.drifted) == ("EmbedderFailing", [])
    assert len(await system.sql("SELECT FROM vector_spaces")) == 1, "taken for a new model"
    assert (await system.tool("memory_recall", query="VPN"))["degraded"] == ["embedder"]

    await system.mend_embedder()
    assert set((await system.states()).values()) == {"ok"}
    hits = await system.tool("memory_recall", query="doctor", project=junk, explain=True)
    assert hits["results"][0]["id"] == stored and hits["results"][0]["explain"]["vector"] > 0.25
    assert await system.drifts() == []


async def test_a_server_that_starts_on_junk_fails_and_keeps_the_real_vectors(
    new_database, monkeypatch
):
    monkeypatch.setattr(upkeep, "TIDY_SECONDS", 3600)
    monkeypatch.setattr(spaces, "RETIRED_AFTER", timedelta(0))
    url, junk = await new_database(), minilm()
    async with served(url, minilm()) as before:
        await before.store(FACTS)
    junk.mode = "hash"
    async with served(url, junk) as system:
        await system.whole()
        await system.engine.models.tend_previous()
        assert not await system.sql("SELECT FROM vector_spaces WHERE state = 'retired'")
        (stored,) = await system.store(["The physician comes on Fridays"])
        assert (await system.states())["embedder"] == "down"
        await system.mend_embedder()
        assert set((await system.states()).values()) == {"ok"}
        assert system.engine.models.serving.space.id == 1
        assert (await system.tool("memory_recall", query="doctor"))["results"][0]["id"] == stored
        assert failed(await system.canary()) == {}


async def test_a_candidate_with_another_model_is_judged_and_leaves_no_harm(
    new_database, monkeypatch
):
    monkeypatch.setattr(upkeep, "TIDY_SECONDS", 3600)
    url, junk = await new_database(), minilm("onnx:candidate")
    async with served(url, minilm()) as old:
        await old.store(FACTS)
        junk.mode = "down"
        async with served(url, junk) as candidate:
            await eventually(lambda: answers_with_the_old_model(candidate))
            assert (await candidate.canary("upgrade")).reason == "ModelNotServing"
            junk.mode = "hash"
            await candidate.whole()
            assert (await candidate.canary("upgrade")).reason == "EmbedderFailing"
            await candidate.store(["left by a run that was killed"], "_memsys/canary/upgrade")
        await old.store(["Stored after the candidate went"])
        await old.sql("UPDATE outbox SET not_before = now()")  # ends the candidate's leases
        await old.whole()
        assert failed(await old.canary()) == {}
        assert await old.sql("SELECT FROM outbox")
        monkeypatch.setattr(spaces, "RETIRED_AFTER", timedelta(0))
        monkeypatch.setattr(upkeep, "TIDY_SECONDS", 0)
        await old.engine.upkeep._tidy()
        assert await old.sql("SELECT FROM outbox") == []
        assert await old.drifts() == []


async def answers_with_the_old_model(system):
    return system.engine.models.serving is system.engine.models.previous
