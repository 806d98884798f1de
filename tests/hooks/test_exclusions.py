import json
from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsys_hooks.exclusions import Exclusions


def assert_nothing_left(machine, recorder):
    assert "classified" not in json.dumps(recorder.events) + machine.stored()


@pytest.mark.parametrize(
    "rule",
    [{"exclude_projects": ["Shop"]}, {"exclude_paths": ["~/shop/"]}, {}],
    ids=["project", "path", "file"],
)
def test_an_excluded_conversation_sends_and_spools_nothing(machine, recorder, rule):
    machine.settings(**rule)
    if not rule:
        (machine.cwd / ".memsys-ignore").touch()
    machine.write(machine.line("classified"))
    for name in ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"):
        assert machine.fire(name, cwd=f"{machine.cwd}/src", prompt="classified") == {}
    outside = machine.event("Stop", cwd=str(machine.folder))
    machine.run(outside, CLAUDE_PROJECT_DIR=str(machine.cwd))  # it began there
    assert not recorder.events and not (machine.home / "spool").exists()
    machine.write(machine.line("public", cwd=str(machine.folder)))
    machine.run(outside)
    assert recorder.turns() == ["public"]
    assert_nothing_left(machine, recorder)


@pytest.mark.parametrize(
    ("given_", "is_excluded"),
    [
        ({"file_path": "{cwd}/private/a.txt"}, True),
        ({"file_path": "{cwd}/src/../private/a.txt"}, True),
        ({"file_path": "{cwd}/link/a.txt"}, True),
        ({"file_path": "new.pem"}, True),
        ({"pattern": "x", "path": "private"}, True),
        ({"files": [{"uri": "file://{cwd}/private/a.txt"}]}, True),
        ({"file_path": "~/my notes/a.md"}, True),
        ({"file_path": "~/other/a.py"}, True),
        ({"command": "cd private&&cat a.txt"}, True),
        ({"command": "tool --in=./private/a.txt"}, True),
        ({"command": 'cat "$HOME/my notes/a.md"'}, True),
        ({"command": r"cat ~/my\ notes/a.md"}, True),
        ({"file_path": "{cwd}/private-ish/a.txt", "content": "see private/a.txt\n"}, False),
        ({"command": "git commit -m 'Sign with a.pem now'", "description": ""}, False),
    ],
)
def test_a_tool_call_that_names_an_excluded_place(machine, monkeypatch, given_, is_excluded):
    monkeypatch.setenv("HOME", str(machine.folder))
    (machine.cwd / "private").mkdir()
    (machine.cwd / "private/.memsys-ignore").touch()
    (machine.cwd / "link").symlink_to("private")
    (git := machine.folder / "other/.git").mkdir(parents=True)
    (git / "HEAD").touch()
    (git / "config").write_text('[remote "origin"]\nurl = git@example.com:acme/vault.git\n')
    rules = {"exclude_paths": ["*.pem", "~/my notes/**"], "exclude_projects": ["acme/*"]}
    tool_input = json.loads(json.dumps(given_).replace("{cwd}", str(machine.cwd)))
    hook = machine.event("PostToolUse", tool_input=tool_input)
    assert Exclusions(rules).covers_event(hook) == is_excluded


def test_such_a_call_is_left_out_of_its_conversation(machine, recorder):
    machine.settings(exclude_paths=["secrets"])
    machine.tool("Bash", {"command": "cat secrets/a"}, {"stdout": "classified"})
    machine.tool("Bash", {"command": "cat docs/a"}, {"stdout": "public"})
    assert len(recorder.events) == 1
    assert_nothing_left(machine, recorder)


@pytest.mark.parametrize("project", ["", "chosen"])
def test_an_exclusion_also_stops_what_already_waits(machine, recorder, project):
    recorder.stop()
    machine.environment["MEMSYS_PROJECT"] = project
    machine.prompt("classified")
    machine.settings(exclude_projects=[project or "shop"])
    machine.drain()
    assert_nothing_left(machine, recorder)


def test_lifting_an_exclusion_sends_nothing_that_was_said_under_it(machine, recorder):
    machine.settings(exclude_projects=["shop"])
    machine.write(machine.line("elsewhere", cwd=str(machine.folder)), machine.line("classified"))
    late = machine.line("classified too", "assistant")
    machine.fire("Stop")
    machine.write(late)  # the file lags behind its Stop
    machine.settings(exclude_paths=["secrets"])
    machine.write(machine.line("public"))
    machine.tool("Read", {"file_path": "secrets/a"})
    machine.fire("Stop")
    assert recorder.turns() == ["elsewhere", "public"]
    assert_nothing_left(machine, recorder)


@pytest.mark.parametrize(("rule", "name"), [("privé", "Prive\u0301"), ("Prive\u0301", "privé")])
def test_a_name_is_excluded_however_macos_spells_it(tmp_path, rule, name):
    assert Exclusions({"exclude_paths": [f"{tmp_path}/{rule}"]}).covers(f"{tmp_path}/{name}/a")
    assert Exclusions({"exclude_projects": [rule]}).covers_project(name)


@given(st.text("ab", min_size=1, max_size=6), st.text("ab*?", min_size=1, max_size=5))
def test_a_pattern_matches_as_in_a_shell(name, pattern):
    covered = Exclusions({"exclude_paths": [f"/no-such-folder/x{pattern}"]})
    assert covered.covers(f"/no-such-folder/x{name}") == fnmatchcase(name, pattern)
