import json

from memsys_hooks import home
from memsys_hooks.exclusions import Exclusions
from tests.support.ports import reserve_port


def is_excluded(path):
    return Exclusions(home.settings()).covers(str(path))


def test_switches_are_checked_and_other_settings_kept(laptop):
    file = laptop.home.folder / "hooks.json"
    file.write_bytes('{"spool_megabytes": 5}\r\n'.encode("utf-16"))
    laptop.run("hooks", "disable", "facade", "brief")
    laptop.run("hooks", "enable", "notify", "brief")
    switches = {"facade": False, "brief": True, "notify": True}
    assert json.loads(file.read_text()) == {"spool_megabytes": 5, "switches": switches}
    shown = [line.split()[:2] for line in laptop.run("hooks", "list").splitlines()]
    for row in (["off", "facade"], ["on", "notify"], ["on", "observer"], ["off", "commit-block"]):
        assert row in shown
    assert "'facadee' is unknown" in laptop.refused("hooks", "disable", "brief", "facadee")
    file.write_text('{"switches": []}')
    assert "switches must be" in laptop.refused("hooks", "exclude", "shop")


def test_exclusions_need_no_server(user, monkeypatch):
    shop, notes = user.folder / "shop", user.folder / "notes"
    (shop / ".git").mkdir(parents=True)
    (shop / ".git/HEAD").touch()
    notes.mkdir()
    for folder in (shop, notes):
        monkeypatch.chdir(folder)
        user.run("hooks", "exclude")
        user.run("hooks", "exclude")
        assert is_excluded(folder / "a.txt") and not is_excluded(user.folder)
        user.run("hooks", "include")
        assert not is_excluded(folder / "a.txt")
    user.run("hooks", "exclude", "--path", "*.env", "--path", "../shop/secrets")
    assert is_excluded(shop / "prod.env") and is_excluded(shop / "secrets/a")
    assert not is_excluded(notes / "secrets/a")
    assert "which has: *.env" in user.refused("hooks", "include", "--path", "other")
    assert "--path" in user.refused("hooks", "exclude", "~/work")
    assert "blank" in user.refused("hooks", "exclude", "")

    user.home.write(user.home.url_file, f"http://127.0.0.1:{reserve_port()}")
    user.home.write(user.home.token_file, "any")
    shown = user.run("hooks", "list", fails=True)
    assert "exclude_paths: *.env" in shown and "0 waiting" in shown and "no answer" in shown


def test_folders_are_kept_as_absolute_paths(laptop):
    (laptop.folder / "vault").mkdir()
    laptop.run("hooks", "set", "vault", "vault")
    laptop.run("hooks", "set", "export-folder", "~/vault")
    assert home.settings() == dict.fromkeys(["vault", "export_folder"], f"{laptop.folder}/vault")
    laptop.run("hooks", "unset", "vault")
    assert laptop.json("hooks", "list")["vault"] is None
    assert "not a folder" in laptop.refused("hooks", "set", "vault", "missing")
