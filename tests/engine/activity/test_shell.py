from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsys.activity import commands
from memsys.activity.events import Event
from memsys.activity.failures import read_failure, shows_failure
from memsys.activity.repairs import find_repairs
from memsys.activity.turns import judge


def calls(*specs):
    """A command that passed, (command, error) for one that failed, or a path that was edited."""
    events = []
    for key, spec in enumerate(specs):
        text, error = spec if isinstance(spec, tuple) else (spec, None)
        at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=key)
        tool = {"name": "Edit", "files": [text[1:]]} if text[0] == "@" else {"name": "Bash"}
        fields = {"text": text, "output": error, "ok": not error, "key": key} | tool
        events.append(Event(id=str(key), kind="tool_call", at=at, **fields))
    return events


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "/a/src/db.ts(12,5): error TS2304: Cannot find name 'pool'.",
            "lib/x.ts(80,1): error TS2304: Cannot find name 'pool'.",
        ),
        (
            "Error: ENOENT: no such file or directory, open '/home/a/shop/.env'",
            "Error: ENOENT: no such file or directory, open 'C:\\work\\.env'",
        ),
        ("bash: line 1: protoc: command not found", "/bin/sh: 14: protoc: command not found"),
        ("./main.go:12:2: undefined: NewPool", "cmd/api/serve.go:7:9: undefined: NewPool"),
        (
            "2026-01-02 10:00:01 FATAL: lock held by pid 4411 on /var/a.lock after 3.2s",
            "2026-03-04 11:30:59 FATAL: lock held by pid 97 on /tmp/b.lock after 12 ms",
        ),
        (
            "E   KeyError: 'CURRENCY'\n=== 1 failed in 0.2s ===\nmake: *** [test] Error 1",
            "Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 'CURRENCY'",
        ),
    ],
)
def test_an_error_is_the_same_in_another_place_or_at_another_time(one, other):
    assert read_failure(one).signature == read_failure(other).signature


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("KeyError: 'CURRENCY'", "KeyError: 'LOCALE'"),
        ("port 5432 is already in use", "port 8080 is already in use"),
        ("cat: conf/a.toml: No such file or directory", "cat: b.toml: No such file or directory"),
        ("sh: 1: protoc: not found", "sh: 1: cargo: not found"),
    ],
)
def test_errors_that_differ_in_their_subject_differ(one, other):
    assert read_failure(one).signature != read_failure(other).signature


@pytest.mark.parametrize("output", ["", "Exit code 1", "Exit code 2\n== 3 failed in 1s ==", "?"])
def test_an_output_that_names_no_cause_is_no_known_error(output):
    assert read_failure(output) is None


@pytest.mark.parametrize(
    ("output", "shows"),
    [("2 failed, 9 passed", True), ("10 passed; 0 failed", False), ("ok test_error.py", False)],
)
def test_a_failure_is_seen_in_output(output, shows):
    assert shows_failure(output) == shows


@pytest.mark.parametrize(
    ("run", "cure"),
    [
        ([("npm install", "npm ERR! ERESOLVE tree"), "npm install --force"], "npm install --force"),
        ([("python a.py", "python: command not found"), "python3 a.py"], "ran it as `python3"),
        ([("make", "error: no CC set"), "cd x && CC=gcc make 2>&1 | tail"], "CC=gcc"),
        ([("./a.sh", "./a.sh: Permission denied"), "chmod +x a.sh", "./a.sh"], "ran `chmod +x"),
        ([("cat a.cfg", "a.cfg: No such file"), "echo x > a.cfg", "cat a.cfg"], "ran `echo x"),
        ([("pytest", "OSError: flaky net"), "git status", "pytest | tail"], None),
        ([("pytest a.py", "KeyError: 'x'"), "@b.py", "pytest b.py", "pytest --version"], None),
        ([("make", "KeyError: 'rate'"), "@rate.py", ("make", "KeyError: 'rate'")], None),
    ],
)
def test_what_counts_as_a_cure(run, cure):
    found = [repair.describe() for repair in find_repairs(calls(*run), with_unproven=True)]
    assert [cure in text for text in found] == ([True] if cure else [])


def test_each_error_of_a_series_gets_its_own_steps():
    first, second = ("make", "KeyError: 'x'"), ("make", "TypeError: bad y")
    repairs = find_repairs(calls(first, "@a", first, "@b", second, "@c", "make"), False)
    assert [[step.files[0] for step in r.steps] for r in repairs] == [["a", "b"], ["c"]]


@pytest.mark.parametrize(
    ("run", "result"),
    [
        ([("uv run pytest", "x"), "pytest tests/test_one.py"], "failure"),
        ([("pytest tests/test_one.py", "x"), "@a", "python -m pytest -q"], "success"),
        ([("npm run lint", "x"), "npm test"], "failure"),
        (["cargo test", ("./deploy.sh", "x")], "failure"),
        (["./run_tests.sh", ("grep x y", "x")], "success"),
        (["echo pytest", "npm ci", "pip install pytest"], "unknown"),
    ],
)
def test_the_result_of_a_run(run, result):
    assert judge(calls(*run))[0] == result


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("grep -rn -A 3 'def (load|save)_cart' src", "def load save _cart"),
        ("git grep -n TaxTable", "TaxTable"),
        ("bfs . -name '*backoff*.py'", "backoff"),
        ("ps aux | grep postgres", ""),
        ("grep", ""),
    ],
)
def test_the_words_of_a_search(command, words):
    assert commands.search_words(command) == words


_PIECES = "git|grep|-e|timeout|env|A=1|'|\"|<<E|\n|&&|>|(|#|\\|python|-m|Error:|/a/b|§|''".split(
    "|"
)


@given(st.lists(st.sampled_from(_PIECES) | st.text(max_size=4), max_size=10).map(" ".join))
def test_any_text_can_be_read_as_a_command_or_an_error(text):
    assert not (commands.only_looks(text) and (commands.is_check(text) or commands.gist(text)))
    assert commands.is_same_task(text, text) in (True, False)
    assert "\n" not in commands.search_words(text)
    failure = read_failure(text)
    assert failure is None or failure.line in text
