"""Each of Claude Code's hops is broken in turn, and the doctor names that one."""

import json
import shutil

import pytest

from memsys_cli.diagnosis import claude_code, server
from memsys_hooks import actions, home, spool

EVENT = {"hook": {"hook_event_name": "Stop"}}


@pytest.fixture
def unwell(laptop, monkeypatch):
    inner = server.server_hops  # those behind the token have their own tests
    monkeypatch.setattr(server, "server_hops", lambda site: inner(site)[:2])
    monkeypatch.setattr("memsys_cli.diagnosis.laptop.MIN_FREE_BYTES", 0)
    laptop.run("connect")

    def diagnose(**expected):
        expected = {name.replace("_", "-"): state for name, state in expected.items()}
        hops = laptop.json("doctor", fails="fail" in expected.values())["hops"]
        found = [hop for hop in hops if hop["state"] != "pass"]
        assert {hop["name"]: hop["state"] for hop in found} == expected
        return " ".join(f"{hop['detail']} {hop['remedy']}" for hop in found)

    return diagnose


def test_the_settings(laptop, unwell):
    unwell()
    whole = json.loads(laptop.settings.read_text())
    fewer = {event: groups for event, groups in whole["hooks"].items() if event != "Stop"}
    laptop.settings.write_text(json.dumps(whole | {"hooks": fewer}))
    assert "for Stop Run memsys connect" in unwell(settings_hooks="fail")
    laptop.settings.write_text(json.dumps(whole | {"disableAllHooks": True}))
    assert "disableAllHooks" in unwell(settings_hooks="fail")
    assert "disableAllHooks" in laptop.run("connect", fails=True)
    laptop.settings.write_text(json.dumps(whole | {"enabledPlugins": {}}))
    assert "does not enable the plugin" in unwell(plugin_hooks="fail")
    laptop.settings.write_text("{")
    assert "settings.json is not valid JSON" in unwell(claude_code="fail")


def test_the_plugins_files_and_the_token(laptop, unwell):
    plugin = laptop.home.folder / "marketplace/plugin"
    (plugin / "bridge.py").unlink()
    assert "bridge.py" in unwell(claude_code="warn", bridge="fail")
    shutil.rmtree(plugin)
    every = dict.fromkeys(["settings_hooks", "plugin_hooks", "bridge"], "fail")
    assert "hook.py" in unwell(claude_code="warn", **every)
    laptop.run("connect")
    laptop.run("token", "revoke", laptop.connection["token_name"])
    assert "refused the token" in unwell(**every)
    laptop.run("disconnect")
    assert "is not connected Run memsys connect" in unwell(claude_code="warn")


def test_the_spool(laptop, unwell, monkeypatch):
    monkeypatch.setattr(claude_code, "PATIENCE_SECONDS", -1)
    for target in (home.server(), home.server(), home.Server("", "", "elsewhere", [])):
        spool.add({"event": EVENT}, target, {})
    spool.drop(spool.waiting(home.server())[0])
    spool.set_aside(EVENT, "too large")
    said = unwell(spool="warn")
    for part in ("1 events wait,", "1 events were dropped", "refused 1", "for another server"):
        assert part in said


def test_a_folder_that_could_not_be_written(laptop, unwell):
    (vault := laptop.folder / "vault").mkdir()
    laptop.run("hooks", "set", "vault", vault)
    vault.rmdir()
    vault.touch()
    note = {"type": "vault_note", "date": "2026-08-01", "text": "words"}
    actions.write_files(EVENT, {"actions": [note]}, home.settings())
    assert f"{vault} failed" in unwell(claude_code="warn")
    laptop.run("hooks", "unset", "vault")
    unwell()


def test_a_misspelt_setting(laptop, unwell):
    (laptop.home.folder / "hooks.json").write_text('{"excludePaths": [], "spool_megabytes": 5}')
    assert "do nothing: excludePaths Correct" in unwell(claude_code="warn")
