"""The script against the real server, from a prompt to the files that it leaves."""

import pytest

from tests.hooks.support import Machine, context_of
from tests.support.ports import reserve_port

DECISION = "We decided to keep invoices in Postgres, because the auditors query them with SQL."


@pytest.fixture
def machine(tmp_path, server, project):
    with Machine(tmp_path, server.url, server.token) as made:
        made.environment["MEMSYS_PROJECT"] = project
        yield made


def converse(machine):
    machine.fire("SessionStart", source="startup")
    machine.prompt(f"{DECISION} DB_PASSWORD=swordfish")
    machine.tool("Edit", {"file_path": f"{machine.cwd}/db.py"}, {"originalFile": "x"})
    machine.write(machine.line(f"{DECISION} DB_PASSWORD=swordfish"))
    machine.write(machine.line("The invoices table now lives in Postgres.", "assistant"))
    machine.fire("Stop", last_assistant_message="The invoices table now lives in Postgres.")


def turns(server, project):
    reply = server.call("memory_recall", query="invoices Postgres", tags=["turn"], project=project)
    return sorted(hit["content"] for hit in reply["results"])


def test_what_was_said_is_recallable_after_stop_and_stored_once(machine, server, project):
    converse(machine)
    stored = turns(server, project)
    assert sum(DECISION in text for text in stored) == 1 and len(stored) == 2
    assert "swordfish" not in str(stored)


def test_a_conversation_held_offline_is_in_the_next_brief_and_the_vault(machine, server):
    machine.settings(vault="~/vault", export_folder="~/export")
    machine.environment["MEMSYS_URL"] = f"http://127.0.0.1:{reserve_port()}"
    converse(machine)
    machine.fire("SessionEnd", reason="other")
    away = machine.environment.pop("MEMSYS_URL")
    brief = context_of(machine.fire("SessionStart", session_id="next"))
    assert "invoices in Postgres" in brief
    assert machine.spool()["waiting"] == machine.spool()["refused"] == 0
    [note], [export] = (machine.folder.glob(f"{place}/*") for place in ("vault", "export"))
    assert note.read_text().count("\n") == 1 and DECISION in export.read_text()
    offline = machine.run(machine.event("SessionStart", session_id="last"), MEMSYS_URL=away)
    assert "invoices in Postgres" in context_of(offline)
    [cached] = machine.home.glob("briefs/*/MEMORY.md")
    output = machine.tool("Write", {"file_path": str(cached)}, name="PreToolUse")
    assert output["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_a_prompt_gets_its_memory_and_a_ping_its_pong(machine, server, project):
    stored = server.call("memory_store", content=DECISION, kind="decision", project=project)
    assert stored["id"] in context_of(machine.prompt("Why do we keep invoices in Postgres?"))
    assert context_of(machine.run({"hook_event_name": "Ping"})) == "memsys: pong"


def test_a_token_that_may_not_write_is_reported_and_nothing_is_lost(machine, server, project):
    made = server.http.post("/v1/tokens", json={"name": project, "scopes": ["read"]})
    output = machine.run(machine.event("SessionStart"), MEMSYS_TOKEN=made.json()["token"])
    assert "refused the token" in output["systemMessage"] and machine.spool()["waiting"] == 1
