import pytest

from memsys.model.access import ADMIN, Context
from memsys.model.requests import NewMemory
from memsys_workflows.runner import run_here
from tests.support.runs import run, run_checked, state

NAME = "memory-gateway"
FACT = "Staging deploys need the turquoise VPN."


async def test_with_no_input_it_does_nothing(engine):
    record = await run_here(engine, NAME)
    assert (record.status, record.counts) == ("succeeded", {"stored": 0, "found": 0})


async def test_it_stores_in_a_new_project(engine, context):
    given = {"action": "store", "content": FACT, "tags": ["vpn"]}
    assert (await run(engine, context, NAME, dry_run=True, **given)).counts["stored"] == 1
    assert not await engine.database.fetch("SELECT FROM projects WHERE name = $1", context.project)
    await engine.undoer.undo(ADMIN, (await run(engine, context, NAME, **given)).run_id)
    assert (await state(engine, context))["memories"] == []

    record, repeat = [await run(engine, context, NAME, **given) for _ in range(2)]
    assert (record.counts["stored"], repeat.counts["stored"]) == (1, 0)
    (memory,) = (await state(engine, context))["memories"]
    assert (memory["id"], memory["content"]) == (record.output["id"], FACT)
    assert memory["tags"] == ["vpn"]


async def test_a_run_in_every_project_takes_its_project_from_the_input(engine, context):
    given = {"action": "store", "content": FACT, "project": context.project}
    assert (await run_here(engine, NAME, given=given)).counts["stored"] == 1
    assert len((await state(engine, context))["memories"]) == 1


async def test_recall_finds_memories_and_rag_only_documents(engine, context):
    fact = await engine.storer.store(context, NewMemory(content=FACT))
    section = NewMemory(content="Ask Ines for the VPN.", kind="reference", tags=["document"])
    document = await engine.storer.store(context, section)
    for action, expected in [("recall", {fact.id, document.id}), ("rag", {document.id})]:
        record = await run_checked(engine, context, NAME, action=action, query="VPN")
        found = {hit["id"] for hit in record.output["results"]}
        assert found >= set(map(str, expected)) and record.counts["found"] == len(found)
    assert str(fact.id) not in found


@pytest.mark.parametrize(
    ("given", "error"),
    [
        ({"content": FACT}, "action: is missing"),
        ({"action": "forget"}, "input.action:"),
        ({"action": "store"}, "content: is missing"),
        ({"action": "store", "content": FACT, "idempotency_key": "k"}, "idempotency_key:"),
        ({"action": "recall", "query": "VPN", "limit": 999}, "limit: 999 is above"),
        ({"action": "rag", "qeury": "VPN"}, "qeury: is not an argument"),
        ({"action": "recall", "query": "VPN", "project": "other"}, "project: this run is limited"),
    ],
)
async def test_bad_input_fails_the_run_by_name(engine, project, given, error):
    record = await run_here(engine, NAME, project=project, given=given)
    assert record.status == "failed" and record.error.startswith(error)


async def test_no_text_stays_in_the_row_of_a_run(engine, context):
    await run(engine, context, NAME, action="store", content=FACT, dry_run=True)
    await run(engine, context, NAME, action="store", content=FACT)
    assert (await run(engine, context, NAME, action="recall", query="turquoise")).counts["found"]
    await run_here(
        engine, NAME, project=context.project, given={"action": "sotre", "content": FACT}
    )
    rows = await engine.database.fetch(
        "SELECT r::text FROM workflow_runs r WHERE only_project = $1", context.project
    )
    assert len(rows) == 4 and "turquoise" not in str([row[0] for row in rows])


async def test_a_run_in_one_project_learns_nothing_of_another(engine, project):
    hidden = await engine.storer.store(Context(ADMIN, f"{project}-secret"), NewMemory(content=FACT))
    given = {"action": "store", "content": FACT, "supersedes": [str(hidden.id)]}
    record = await run_here(engine, NAME, project=project, given=given)
    assert record.error.startswith("supersedes: there is no memory")
