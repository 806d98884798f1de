"""SmolLM2 is too small to judge well. It shows that a real Ollama takes and obeys the schema."""

import pytest

from memsys.engine import Engine
from memsys.settings import Settings
from memsys.storage.database import Database
from tests.engine.observer.talk import Talk
from tests.support.real_ollama import Ollama
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

FACT = "Our staging cluster is deployed with Helm from the infra repository."


@pytest.fixture
def ollama(tmp_path):
    server = Ollama(tmp_path)
    server.start()
    try:
        server.import_chat_model("smollm2")
        yield server
    finally:
        server.stop()


async def test_a_real_model_reads_a_session(ollama, new_database, context):
    settings = Settings(chat_model="smollm2", ollama_url=ollama.url)
    async with Engine(Database(await new_database()), None, settings=settings) as engine:
        talk = Talk(engine, context)
        await talk.exchange(FACT)
        await talk.end()

        async def is_read():
            part = (await engine.health.status()).components["chat-model"]
            assert part.ok, part.detail
            waiting = "SELECT FROM events WHERE model_due_at IS NOT NULL"
            return not await engine.database.fetch(waiting)

        await eventually(is_read, 400)
        assert '"/api/chat"' in (ollama.folder / "log").read_text()
        for memory in await talk.inferred():
            assert memory.metadata == {"speaker": "user", "quote": FACT, "extractor": "smollm2"}
