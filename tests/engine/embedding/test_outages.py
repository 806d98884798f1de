"""With the embedder away, stores commit, recall is lexical, and the backlog drains later."""

import threading

import pytest

from memsys.embedding.ollama import OllamaEmbedder
from memsys.engine import Engine
from memsys.model.requests import Edit, Listing, NewMemory
from memsys.storage.database import Database
from tests.support.embedding_mock import EmbeddingMock
from tests.support.engines import recall, store, store_all
from tests.support.waiting import backlog_drained, eventually


@pytest.fixture
def ollama(mock):
    return mock


@pytest.fixture
async def url(new_database):
    return await new_database()


@pytest.fixture
async def engine(url, ollama):
    async with Engine(Database(url), OllamaEmbedder("mock", ollama.url)) as started:
        yield started


@pytest.mark.parametrize("fault", ["broken", "no model", "zeros", "hung"])
async def test_a_store_commits_and_is_embedded_later(engine, context, ollama, fault):
    await store(engine, context, "the doctor is late")
    ollama.mode = fault
    stored = await store(engine, context, "the car is red")
    assert (stored.status, stored.degraded) == ("created", ["embedder"])
    assert (await engine.reader.get(context, stored.id)).content == "the car is red"
    assert (await engine.reader.page(context, Listing())).results[0].id == stored.id
    assert "memory_recall" in (await engine.briefer.brief(context)).text
    assert await recall(engine, context, "red car") == ([stored.id], ["embedder"])
    assert await recall(engine, context, "automobile") == ([], ["embedder"])
    status = await engine.health.status()
    assert (status.pending, status.components["embedder"].ok) == (1, False)
    assert not any("red car" in text for text in ollama.inputs), "a failed embedder is left alone"

    ollama.mode = "working"
    await backlog_drained(engine)
    found, degraded = await recall(engine, context, "automobile")
    assert (found[0], degraded) == (stored.id, [])


async def test_a_recall_that_meets_a_hung_embedder_is_lexical(engine, context, ollama):
    stored = await store(engine, context, "the car is red")
    ollama.mode = "hung"
    assert await recall(engine, context, "red") == ([stored.id], ["embedder"])


async def test_a_missing_model_is_named_with_its_fix(engine, context, ollama):
    ollama.mode = "no model"
    await store(engine, context, "anything")
    assert "ollama pull mock" in (await engine.health.status()).components["embedder"].detail


async def test_a_text_that_upsets_the_embedder_holds_up_no_other(engine, context):
    contents = ["the doctor is late", "POISON pill", "the car is red"]
    stored = await engine.storer.store_all(context, [NewMemory(content=c) for c in contents])

    async def only_the_poison_waits():
        status = await engine.health.status()
        return status.pending == 1 and "crashed" in status.components["vectors"].detail

    async def found_by_meaning():
        return (await recall(engine, context, "automobile"))[0][:1] == [stored[2].id]

    await eventually(only_the_poison_waits)
    await eventually(found_by_meaning)
    assert (await recall(engine, context, "poison"))[0][0] == stored[1].id


async def test_text_too_long_for_the_model_is_embedded_in_parts(engine, context, ollama):
    ollama.max_characters = 100
    await store(engine, context, "the doctor is late")
    stored = await store(engine, context, "filler " * 40 + "car " * 20)
    assert stored.degraded == []
    assert (await recall(engine, context, "automobile"))[0][0] == stored.id


async def test_an_edit_embeds_only_what_changed(engine, context, ollama):
    paragraphs = [f"part{letter} " * 150 for letter in "abc"]
    stored = await store(engine, context, "\n\n".join(paragraphs))
    ollama.requests.clear()
    await engine.editor.edit(context, Edit(id=stored.id, tags=["x"]))
    assert ollama.inputs == []
    await engine.editor.edit(context, Edit(id=stored.id, content="\n\n".join(paragraphs) + "more"))
    assert [text[-4:] for text in ollama.inputs] == ["more"]


async def test_with_no_embedder_the_newer_value_still_wins(url, ollama, context):
    async with Engine(Database(url), None) as engine:
        old = await store(engine, context, "we use tabs")
        new = await store(engine, context, "we no longer use tabs")
        car = await store(engine, context, "the car is red")
        assert (new.conflicts, new.degraded) == ([old.id], ["embedder"])
        assert await recall(engine, context, "use tabs") == ([new.id, old.id], ["embedder"])
    async with Engine(Database(url), OllamaEmbedder("mock", ollama.url)) as engine:
        await backlog_drained(engine)
        assert (await recall(engine, context, "automobile"))[0][0] == car.id


async def test_nomic_gets_its_prefixes(ollama):
    embedder = OllamaEmbedder("nomic-embed-text:latest", ollama.url)
    await embedder.embed(["a"], "query")
    await embedder.embed(["b"], "document")
    await embedder.close()
    assert ollama.inputs == ["search_query: a", "search_document: b"]


async def test_a_refused_text_does_not_shut_off_the_embedder(engine, context):
    car = await store(engine, context, "the car is red")
    assert (await store(engine, context, "POISON pill")).degraded == ["embedder"]
    assert await recall(engine, context, "automobile", limit=1) == ([car.id], [])


async def test_a_backlog_is_named_until_it_has_drained(url, ollama, context):
    async with Engine(Database(url), None) as engine:
        await store_all(engine, context, [f"note {number}" for number in range(50)])
    ollama.allowance = threading.Semaphore(0)
    async with Engine(Database(url), OllamaEmbedder("mock", ollama.url)) as engine:
        assert (await recall(engine, context, "automobile"))[1] == ["vectors"]
        assert (await engine.indexes.rebuild([]))["vectors"] >= 34
        ollama.allowance = None
        await backlog_drained(engine)
        assert (await recall(engine, context, "automobile"))[1] == []


async def test_a_local_ollama_gets_its_login_and_no_proxy(ollama, monkeypatch):
    with EmbeddingMock() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        embedder = OllamaEmbedder("mock", ollama.url.replace("//", "//a:b@"))
        await embedder.embed(["a"], "query")
        await embedder.close()
    assert [request.headers["authorization"] for request in ollama.requests] == ["Basic YTpi"]
