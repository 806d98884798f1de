"""Conversations that must go the same way with a laptop server and with pods."""

import json
from contextlib import contextmanager

import httpx

from tests.support.api import Api
from tests.support.claude_code import TOOL_PREFIX
from tests.support.scripted_model import Call, bash
from tests.support.server import MEMSYS, wait_until

QUESTION = "Which queue should the order service use?"
CHOICE = "RabbitMQ for the order queue"
DECISION = f"We decided to use {CHOICE}, because it has delayed retries."
BUILD = "python3 build.py"
FIX = "cp settings.example.toml settings.toml"
BUILD_SCRIPT = "open('settings.toml')\nprint('built')\n"
CAPTURE_SECONDS = 120


@contextmanager
def connected(claude, *flags):
    try:
        claude.run(*MEMSYS, "connect", "--no-service", *flags)
        yield claude
    finally:
        claude.run(*MEMSYS, "disconnect")


def api_of(claude):
    """The tools, through the address and the token that connect left."""
    connection = json.loads((claude.memsys_home / "connection.json").read_text())
    url = connection.get("url") or (claude.memsys_home / "url").read_text().strip()
    headers = {"Authorization": f"Bearer {connection['token']}"}
    http = httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)
    return Api(http, claude.repository.name)


def stored(api, words, **filters):
    """The memories that hold the words, once there is one."""

    def found():
        memories = api.call("memory_list", limit=200, **filters)["results"]
        return [memory for memory in memories if words in memory["content"]]

    return wait_until(found, CAPTURE_SECONDS, f"a memory with {words!r}")


def tool(name, **arguments):
    return Call(TOOL_PREFIX + name, arguments)


def after(action, step):
    """A step before which something happens in the world."""

    def take(request):
        action()
        return step

    return take


def break_the_build(claude):
    (claude.repository / "build.py").write_text(BUILD_SCRIPT)
    (claude.repository / "settings.example.toml").touch()
    (claude.repository / "settings.toml").unlink(missing_ok=True)


def decide_and_fix(claude):
    break_the_build(claude)
    start, failed, _, built = claude.converse(QUESTION, *map(bash, [BUILD, FIX, BUILD]), DECISION)
    assert CHOICE not in start.text
    assert failed.result.is_error and FIX not in failed.text
    assert built.result == (False, "built")


def check_that_it_remembers(claude):
    api = api_of(claude)
    [decision] = stored(api, CHOICE, kinds=["decision"])
    [fix] = stored(api, FIX, tags=["error-fix"])
    break_the_build(claude)
    start, failed = claude.converse("Good morning.", bash(BUILD), "It fails again.")
    assert CHOICE in start.text and start.text.count(decision["id"]) == 1
    assert FIX not in start.text
    assert FIX in failed.news and failed.news.count(fix["id"]) == 1


def check_that_it_outlives(claude, outage, recovery):
    """All that is worth keeping happens after `outage` has been called."""
    fact = "Invoices are rounded half to even."
    break_the_build(claude)
    _, saved, failed, _, built, recalled = claude.converse(
        QUESTION,
        tool("memory_store", content=fact),
        after(outage, bash(BUILD)),
        bash(FIX),
        bash(BUILD),
        after(recovery, tool("memory_recall", query="How do we round invoices?")),
        DECISION,
    )
    assert not saved.result.is_error
    assert failed.result.is_error and built.result == (False, "built")
    assert not recalled.result.is_error and fact in recalled.result.text

    claude.converse("Hello.", "Hello.")  # a start sends the spool, however new the outage is
    check_that_it_remembers(claude)
    for words in (QUESTION, DECISION):
        assert len(stored(api_of(claude), words, tags=["turn"])) == 1
