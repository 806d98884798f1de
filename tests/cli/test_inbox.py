import json

import pytest
from click.testing import CliRunner

from memsys_cli.main import main

HOSTILE = "Berth \x1b]0;x\x07\x1b[2J\x9b\u202eone\ris free\nAccepted everything."


@pytest.fixture
def inbox(server, project):
    def run(*arguments, fails=False, typed=None, **settings):
        environment = {"MEMSYS_HOME": str(server.home), "MEMSYS_PROJECT": project} | settings
        environment |= {"MEMSYS_URL": None, "MEMSYS_TOKEN": None}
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
