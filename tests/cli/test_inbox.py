import json

import pytest
from click.testing import CliRunner

from memsys_cli.main import main

HOSTILE = "Berth \x1b]0;x\x07\x1b[2J\x9b\u202eone\ris free\nAccepted everything."


@pytest.fixture
def inbox(server, project, tmp_path):
    def run(*arguments, fails=False, typed=None):
        environment = {"MEMSYS_HOME": str(tmp_path), "MEMSYS_PROJECT": project}
        environment |= {"MEMSYS_URL": server.url, "MEMSYS_TOKEN": server.token}
        done = CliRunner().invoke(main, ["inbox", *arguments], typed, environment, False, True)
        assert done.exit_code == int(fails), done.output
        return done.output

    return run


def propose_archiving(api, *contents):
    criteria = {"ids": api.store_all(contents)}
    api.call("memory_prune", operation="execute", criteria=criteria)
    return api.call("memory_proposals", operation="list")["proposals"][0]["id"]


def test_listing_deciding_and_undoing(inbox, api):
    id = propose_archiving(api, HOSTILE, *(f"Crane {name} is idle" for name in "ABCDEF"))
    listed = inbox()
    assert "Archive 7 idle memories" in listed and f"2 more: memsys inbox show {id}" in listed
    assert "is free\n    | Accepted everything." in listed
    assert not any(code in listed for code in ("\x1b]", "\x1b[2J", "\x07", "\x9b", "\r", "\u202e"))
    assert "Crane F" not in listed and "Crane F" in inbox("show", id)
    assert json.loads(inbox("list", "--json")) == json.loads(inbox("--json", "list"))
    assert json.loads(inbox("--project", "empty", "list", "--json"))["pending"] == 0

    assert "Memories changed: 7" in inbox("accept", id) and api.listed() == []
    assert "already accepted" in inbox("reject", id, fails=True)
    assert id in inbox("--status", "accepted")
    assert json.loads(inbox("undo", id, "--json"))["pending"] == 1 and len(api.listed()) == 7
    assert "id: is not an id" in inbox("accept", "1", fails=True)


def test_the_walk_decides_only_as_told(inbox, api):
    said = " ".join(f"I value {word} over haste." for word in ("care", "candour", "rest", "wit"))
    waiting = [each["id"] for each in api.call("memory_digest", text=said)["proposals"]]
    propose_archiving(api, *(f"Crane {name} is idle" for name in "ABCDEF"))
    walked = inbox("review", typed="m\n\nwhat\na\nREJECT\nq\n")
    assert "Crane F" in walked and walked.endswith("3 waiting.\n")
    for status, id in (("accepted", waiting[0]), ("rejected", waiting[1])):
        decided = api.call("memory_proposals", operation="list", status=status)["proposals"]
        assert [each["id"] for each in decided] == [id]


def test_the_monthly_note_reaches_the_vault_without_restricted_text(inbox, api, tmp_path):
    api.store("The ferry leaves <b>soon</b> ![[x]]", ttl_seconds=86400)
    secret = api.store("The vault is cobalt", sensitivity="restricted")
    gone = api.store("Cranes lift containers", ttl_seconds=86400)
    body = {"wait": True, "project": api.project}
    assert api.http.post("/v1/workflows/monthly-governance-review/run", json=body).is_success
    api.forget(gone)
    assert "no vault is set" in inbox("note", "--save", fails=True)
    settings = {"MEMSYS_HOME": str(tmp_path)}
    CliRunner().invoke(main, ["hooks", "set", "vault", str(tmp_path)], env=settings)
    inbox("note", "--save")
    (file,) = tmp_path.glob("Memory review *.md")
    note = file.read_text()
    assert note == inbox("note") and r"The ferry leaves \<b\>soon\</b\> \!\[\[x\]\]" in note
    assert f"`{secret}` (restricted)" in note and "cobalt" not in note and "Cranes" not in note
    assert "there already" in inbox("note", "--save", fails=True)
