"""Each test takes the loop's steps itself, but for the last, which lets the engine run it."""

import asyncio
import json

import pytest

from memsys.engine import Engine
from memsys.observer.observer import Observer
from memsys.settings import Settings
from memsys.storage.database import Database
from tests.engine.observer.talk import Talk
from tests.engine.observer.test_questioning import answer
from tests.support.chat_mock import ChatMock
from tests.support.clock import SettableClock
from tests.support.ports import reserve_port
from tests.support.waiting import eventually

FACT = "Our staging cluster is deployed with Helm from the infra repository."
BRIEFLY = "The staging cluster is deployed with Helm."
DECISION = "We decided on Valkey for the sessions."


@pytest.fixture(scope="module")
async def database_url(new_database):
    return await new_database()


@pytest.fixture(scope="module")
def clock_of_its_own():
    return SettableClock()


@pytest.fixture(scope="module")
async def plain(database_url, clock_of_its_own):
    async with Engine(Database(database_url), None, clock=clock_of_its_own) as engine:
        yield engine


@pytest.fixture
def model():
    with ChatMock() as mock:
        mock.content = answer(FACT, BRIEFLY)
        yield mock


@pytest.fixture
async def replica(plain, model, clock_of_its_own):
    """Gives the engine a new observer, as another server would have, and returns its loop."""
    made = []

    def make(**settings):
        given = Settings(**{"chat_model": "tiny", "chat_url": model.url} | settings)
        plain.observer = Observer(plain.keeper, plain.activity, given)
        made.append(plain.observer.second_reading)
        return made[-1]

    yield make
    for reading in made:
        await reading.close()
    await plain.database.execute("UPDATE events SET model_due_at = NULL")


@pytest.fixture
def talk(plain, context, clock_of_its_own):
    return Talk(plain, context, clock_of_its_own)


async def labelled(talk):
    return {memory.content: memory.metadata["extractor"] for memory in await talk.inferred()}


async def has_asked(model):
    await eventually(lambda: asyncio.to_thread(lambda: model.chats))


async def test_the_model_adds_what_the_rules_missed_after_the_session_ends(talk, replica, model):
    reading = replica()
    await talk.exchange(f"{FACT} {DECISION}")
    assert not await reading.step() and model.chats == []
    await talk.end()
    assert await reading.step()
    assert await labelled(talk) == {DECISION: "extractive", BRIEFLY: "tiny"}
    (found,) = await talk.memories(metadata={"extractor": "tiny"})
    assert (found.origin, found.metadata["quote"]) == ("inferred", FACT)
    assert await talk.cited(found) == [f"{FACT} {DECISION}"]
    assert "Valkey" not in json.dumps(model.chats)


async def test_an_idle_session_is_read_once_among_replicas(talk, replica, model):
    readings = [replica() for _ in range(3)]
    await talk.exchange(FACT)
    talk.clock.advance(minutes=11)
    await asyncio.gather(*(reading.step() for reading in readings))
    await talk.stop()
    talk.clock.advance(days=1)
    assert not await readings[0].step()
    assert len(model.chats) == 1 and list(await labelled(talk)) == [BRIEFLY]


async def test_the_work_of_a_server_that_died_is_taken_over(talk, replica, model):
    first, second = replica(), replica()
    await talk.exchange(FACT)
    await talk.end()
    model.may_answer.clear()
    dying = asyncio.create_task(first.step())
    await has_asked(model)
    dying.cancel()
    model.may_answer.set()
    assert not await second.step()
    talk.clock.advance(minutes=7)
    assert await second.step() and list(await labelled(talk)) == [BRIEFLY]


@pytest.mark.parametrize("purge", [False, True])
async def test_what_is_forgotten_while_the_model_works_stays_out(talk, replica, model, purge):
    reading = replica()
    await talk.exchange(FACT)
    await talk.end()
    model.may_answer.clear()
    working = asyncio.create_task(reading.step())
    await has_asked(model)
    await talk.forget(await talk.memories(), purge)
    model.may_answer.set()
    await working
    assert await talk.memories() == []


async def test_the_observers_switch_keeps_the_model_away(talk, replica, model):
    reading = replica()
    await talk.exchange(FACT, wanted={"conversation"})
    await talk.end()
    later = talk.next()
    await later.exchange(FACT)
    later.switches = {"observer": False}
    await later.log("session_end")
    await later.end()
    while await reading.step():
        pass
    assert model.chats == []


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("down", "cannot be reached"),
        ("hung", "did not answer within 1 s"),
        ((404, {"error": "model not found"}), "ollama pull tiny"),
        ((200, ["not", "Ollama"]), "not Ollama's"),
        ("I am a teapot", "not in the form asked for"),
        (answer("The moon is cheese"), "words that nobody said"),
    ],
)
async def test_a_failing_model_is_reported_and_loses_nothing(talk, replica, model, fault, said):
    good, settings = model.content, {}
    if fault == "down":
        settings = {"chat_url": f"http://127.0.0.1:{reserve_port()}"}
    elif fault == "hung":
        settings = {"chat_seconds": 1}
        model.may_answer.clear()
    elif isinstance(fault, tuple):
        model.reply = fault
    else:
        model.content = fault
    reading = replica(**settings)
    await talk.exchange(f"{FACT} {DECISION}")
    await talk.end()
    assert not await reading.step()
    assert not reading.component().ok and said in reading.component().detail
    assert list(await labelled(talk)) == [DECISION]

    model.content, model.reply = good, None
    model.may_answer.set()
    reading = replica() if settings else reading
    talk.clock.advance(minutes=10)
    assert await reading.step() and reading.component().ok
    assert set(await labelled(talk)) == {DECISION, BRIEFLY}


async def test_a_configured_engine_reads_by_itself_and_shows_the_model_in_its_status(
    database_url, plain, model, context, clock_of_its_own
):
    assert "chat-model" not in (await plain.health.status()).components
    environment = {"MEMSYS_CHAT_MODEL": "tiny", "MEMSYS_OLLAMA_URL": model.url}
    settings = Settings.from_environment(environment)
    async with Engine(Database(database_url), None, "", clock_of_its_own, settings) as engine:
        talk = Talk(engine, context, clock_of_its_own)
        await talk.exchange(FACT)
        await talk.end()
        assert await eventually(lambda: labelled(talk)) == {BRIEFLY: "tiny"}
        assert (await engine.health.status()).components["chat-model"].detail == "tiny"
