"""The real Claude Code, through a port-forward to real pods."""

import json

import pytest

from tests.cluster import kubectl
from tests.cluster.facts import FACT, QUESTION
from tests.support.claude_code import new_user
from tests.support.conversations import (
    check_that_it_outlives,
    check_that_it_remembers,
    connected,
    decide_and_fix,
)
from tests.support.scripted_model import Call

pytestmark = pytest.mark.cluster


@pytest.fixture
def unconnected(tmp_path, project):
    with new_user(tmp_path, project) as claude:
        yield claude


@pytest.fixture
def claude(unconnected, team):
    (unconnected.programs / "kubectl").symlink_to(kubectl.tool("kubectl"))
    place = ["-n", team.kubectl.namespace, "--kubeconfig", team.kubectl.kubeconfig]
    with connected(unconnected, "--system", team.name, *place):
        yield unconnected


def test_a_decision_and_a_fix_come_back_in_the_next_conversation(claude):
    decide_and_fix(claude)
    check_that_it_remembers(claude)


def test_a_conversation_outlives_the_deletion_of_the_mcp_pod(claude, team):
    [old] = team.ready_pods("mcp")

    def delete():
        team.kubectl("delete", "pod", team.pods()[old], "--now")

    def wait_for_another():
        kubectl.eventually(lambda: team.ready_pods("mcp") - {old}, "a new pod", seconds=180)

    check_that_it_outlives(claude, delete, wait_for_another)


def test_a_plain_port_forward_and_the_http_url_work_too(unconnected, team):
    with team.forwarded() as (url, headers):
        server = {"type": "http", "url": f"{url}/mcp", "headers": headers}
        unconnected.run("claude", "mcp", "add-json", "memsys", json.dumps(server))
        *_, recalled = unconnected.converse(
            "Note this, and look it up.",
            Call("mcp__memsys__memory_store", {"content": FACT}),
            Call("mcp__memsys__memory_recall", {"query": QUESTION}),
            "Found.",
            allowed=["mcp__memsys"],
        )
    assert FACT in recalled.result.text
