from memsys.home import Home
from tests.cli.doctor.conftest import diagnose
from tests.support.chat_mock import ChatMock
from tests.support.served import TOKEN, be_patient, minilm, served, shorten_runs
from tests.support.waiting import eventually


async def test_a_missing_chat_model_fails_its_own_hop_only(new_database, tmp_path, monkeypatch):
    be_patient(monkeypatch)
    shorten_runs(monkeypatch)
    with ChatMock() as model:
        model.reply = 404, {"error": "model not found"}
        settings = {"chat_model": "tiny", "chat_url": model.url}
        async with served(await new_database(), minilm(), **settings) as system:

            async def is_noticed():
                return not (await system.engine.health.status()).components["chat-model"].ok

            await eventually(is_noticed)
            home = Home(tmp_path / "home")
            home.write(home.token_file, TOKEN)
            monkeypatch.setenv("MEMSYS_HOME", str(home.folder))
            monkeypatch.setenv("MEMSYS_URL", system.url)
            monkeypatch.setenv("MEMSYS_TOKEN", TOKEN)
            found = await diagnose()
    assert found.unwell["chat-model"] == "fail" and "ollama pull tiny" in found.says("chat-model")
    assert "recall" in found.hops.keys() - found.unwell.keys()
