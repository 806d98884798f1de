"""The routes and commands, and how troubles show. The test itself plays the worker."""

import asyncio
import json
import os
from datetime import timedelta
from uuid import uuid4

import pytest
from click.testing import CliRunner

from memsys import workflow_list
from memsys.runs import timetable
from memsys_cli.main import main
from memsys_mcp_server import gauges, workflows
from memsys_workflows import worker
from memsys_workflows.declaring import Input, Workflow, declared
from tests.monitoring.assets import samples
from tests.support.served import TOKEN, served
from tests.support.waiting import eventually
from tests.workflows.test_runner import NOTES, cool_all

NAME = "cool-all"
RUN = f"/v1/workflows/{NAME}/run"


class Asked(Input):
    fails: bool = False


async def cool_or_fail(engine, run, asked):
    if asked.fails:
        raise ValueError
    await cool_all(engine, run)


@pytest.fixture(scope="module")
async def shared(new_database):
    listed = workflow_list.Listed(
        NAME, "0 3 * * *", None, "", ["cooled"], Asked.model_json_schema()
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(declared(), NAME, Workflow(listed, cool_or_fail, Asked))
        patch.setitem(workflow_list.workflows(), NAME, listed)
        patch.setattr(worker, "POLL_SECONDS", 0.02)
        patch.setattr(gauges, "LONGEST_REST", 0)
        async with served(await new_database(), None) as running:
            yield running


@pytest.fixture
async def system(shared, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("MEMSYS_")]:
        monkeypatch.delenv(name)
    for name, value in {"URL": shared.url, "TOKEN": TOKEN, "HOME": str(tmp_path)}.items():
        monkeypatch.setenv(f"MEMSYS_{name}", value)
    await shared.sql("DELETE FROM workflow_runs")
    return shared


@pytest.fixture
async def working(system):
    task = asyncio.create_task(worker.work(system.engine))
    yield
    task.cancel()
    await asyncio.wait([task])


async def send(system, method, path, body=None, token=TOKEN):
    headers = {"X-Memsys-Authorization": f"Bearer {token}"}
    content = None if body is None else json.dumps(body)
    return await asyncio.to_thread(
        system.http.request, method, path, content=content, headers=headers
    )


async def memsys(*arguments):
    return await asyncio.to_thread(CliRunner().invoke, main, arguments)


async def listed(system, token=TOKEN):
    found = (await send(system, "GET", "/v1/workflows", token=token)).json()["workflows"]
    return next(each for each in found if each["name"] == NAME)


async def diagnosis():
    hops = json.loads((await memsys("doctor", "--json")).stdout)["hops"]
    return next(hop for hop in hops if hop["name"] == "workflows")


async def shows_metric(system, name, value):
    async def is_shown():
        return samples((await send(system, "GET", "/metrics")).text).get(name) == value

    return await eventually(is_shown)


async def test_a_run_is_queued_waited_for_read_and_listed(system, working, project):
    await system.store(NOTES, project)
    dry = await system.request("POST", RUN, {"wait": True, "dry_run": True, "project": project})
    assert (dry["status"], dry["counts"]) == ("succeeded", {"cooled": 4})
    assert (await listed(system))["last_run"] is None
    queued = await system.request("POST", RUN)
    assert queued["status"] == "queued"
    ended = await system.request("GET", f"/v1/workflows/runs/{queued['run_id']}?wait=60")
    assert ended["counts"]["cooled"] >= 4
    assert {"schedule": "0 3 * * *", "last_run": ended}.items() <= (await listed(system)).items()
    for query, runs in {
        "": [ended, dry],
        "limit=1": [ended],
        f"before={ended['run_id']}": [dry],
        f"project={project}": [dry],
        "status=failed": [],
        "workflow=ttl-sweep": [],
    }.items():
        assert await system.request("GET", f"/v1/workflows/runs?{query}") == {"runs": runs}


@pytest.mark.parametrize(
    ("path", "body", "status", "named"),
    [
        ("/v1/workflows/ttl-swep/run", {}, 404, "'ttl-swep'"),
        (RUN, [], 400, "JSON object"),
        (RUN, {"dryrun": True}, 400, "Did you mean dry_run?"),
        (RUN, {"input": "x"}, 400, "input:"),
        (RUN, {"input": {"fail\0": True}}, 400, "Use fails"),
        (RUN, {"input": {"fails": "perhaps"}}, 400, "input.fails:"),
        (RUN, {"input": {"fails": float("nan")}}, 400, "NaN"),
        (RUN, {"scheduled": True, "dry_run": True}, 400, "scheduled:"),
        (RUN, {"project": "_memsys/x"}, 400, "project:"),
        ("/v1/workflows/runs/7/undo", {}, 400, "run_id:"),
        (f"/v1/workflows/runs/{uuid4()}/undo", {}, 404, "run_id:"),
        ("/v1/workflows/runs?limit=0", None, 400, "limit:"),
        ("/v1/workflows/runs?workflow=nope", None, 404, "'nope'"),
    ],
    ids=range(13),
)
async def test_bad_input_is_named_and_queues_nothing(system, path, body, status, named):
    response = await send(system, "GET" if body is None else "POST", path, body)
    assert response.status_code == status and named in response.json()["error"]["message"]
    assert await system.engine.runs.unfinished() == []


async def test_a_scheduler_that_retries_gets_its_run_back_and_it_cannot_be_undone_yet(system):
    first, again = [await system.request("POST", RUN, {"scheduled": True}) for _ in range(2)]
    assert first == again and first["cause"] == "schedule"
    undo = await send(system, "POST", f"/v1/workflows/runs/{first['run_id']}/undo")
    assert undo.status_code == 409


async def test_a_token_runs_and_sees_no_more_than_it_reaches(system, working, project):
    async def token(name, **rights):
        return (await system.request("POST", "/v1/tokens", {"name": name} | rights))["token"]

    member = await token("member", scopes=["admin"], projects=[project])
    reader = await token("reader", scopes=["read"])
    everywhere = await system.request("POST", RUN, {"wait": True})
    for who, body in [(member, {}), (member, {"project": "other"}), (reader, {"project": project})]:
        assert (await send(system, "POST", RUN, body, who)).status_code == 403
    own = (await send(system, "POST", RUN, {"project": project, "wait": True}, member)).json()
    for who in (member, reader):
        assert (await send(system, "GET", "/v1/workflows/runs", None, who)).json()["runs"] == [own]
        hidden = await send(system, "GET", f"/v1/workflows/runs/{everywhere['run_id']}", None, who)
        undo = await send(system, "POST", f"/v1/workflows/runs/{own['run_id']}/undo", {}, who)
        assert (hidden.status_code, undo.status_code) == (404, 403)
        assert (await listed(system, who))["last_run"] == everywhere | {"counts": {}}


async def test_a_formatted_page_is_in_no_list_and_for_no_other_token(system, working, project):
    path = "/v1/workflows/agent-output-visual-formatter/run"
    body = {"wait": True, "input": {"markdown": "Salaries"}}
    tokens = [
        (await system.request("POST", "/v1/tokens", {"name": name, "scopes": ["write"]}))["token"]
        for name in ("author", "colleague")
    ]
    assert "Salaries" in (await send(system, "POST", path, body)).text
    own = (await send(system, "POST", path, body | {"project": project}, tokens[0])).json()
    for listing in ("/v1/workflows", "/v1/workflows/runs"):
        assert "Salaries" not in str(await system.request("GET", listing))
    path = f"/v1/workflows/runs/{own['run_id']}"
    author, colleague = [(await send(system, "GET", path, None, who)).json() for who in tokens]
    assert "Salaries" in author["output"]["html"] and colleague == own | {"output": None}


async def test_the_commands_run_list_and_undo(system, working, project):
    edited, *_ = await system.store(NOTES, project)
    dry = await memsys("workflow", "run", NAME, "--project", project, "--dry-run")
    assert dry.stdout.endswith(f"of {NAME} succeeded (dry run): cooled 4.\n")
    ran = await memsys("workflow", "run", NAME, "--project", project, "--json")
    id = json.loads(ran.stdout)["run_id"]
    await system.tool("memory_update", id=edited, tags=["kept"], project=project)
    assert (await memsys("workflow", "undo", id)).stdout.splitlines() == [
        f"Undid run {id}: cool 3.",
        "Left alone (1):",
        f"  {edited}  cool  changed since by admin (edit)",
    ]
    _, undo, run, _ = (await memsys("workflow", "runs")).stdout.splitlines()
    assert run.startswith(id) and "succeeded (undone)" in run
    assert "that is an undo" in (await memsys("workflow", "undo", undo.split()[0])).stderr
    assert "0 3 * * * UTC" in (await memsys("workflow", "list")).stdout
    bad = await memsys("workflow", "run", NAME, "--input", "{")
    assert bad.exit_code == 1 and "--input: is not JSON" in bad.stderr


async def test_a_failure_shows_everywhere_and_leaves_the_server_ready(system, working):
    ran = await memsys("workflow", "run", NAME, "--input", '{"fails": true}')
    assert ran.exit_code == 1 and "ValueError in memsys" in ran.stderr
    assert (await system.request("GET", "/v1/status"))["workflows"]["failed"] == [NAME]
    assert (await system.request("GET", "/readyz"))["ready"]
    assert await shows_metric(system, f"memsys_workflow_failed {NAME}", 1)
    hop = await diagnosis()
    assert hop["state"] == "fail" and hop["remedy"].endswith(f"memsys workflow run {NAME}")


async def test_with_no_worker_a_wait_ends_and_the_doctor_says_so(system, monkeypatch):
    monkeypatch.setattr(timetable, "PATIENCE", timedelta())
    monkeypatch.setattr(workflows, "LOOK_UP_SECONDS", 0)
    response = await send(system, "POST", RUN, {"wait": True})
    assert response.status_code == 503 and "stays queued" in response.text
    assert await shows_metric(system, "memsys_workflow_unclaimed_runs", 1)
    hop = await diagnosis()
    assert hop["state"] == "fail" and "no worker takes the queue" in hop["detail"]


async def test_an_overdue_workflow_shows_everywhere(system, monkeypatch):
    long_ago = system.engine.keeper.clock() - timedelta(days=2)
    monkeypatch.setattr(
        timetable.Timetable, "turn_after", lambda _, name, last: long_ago if name == NAME else None
    )
    assert (await system.request("GET", "/v1/status"))["workflows"]["overdue"] == [NAME]
    assert await shows_metric(system, f"memsys_workflow_overdue {NAME}", 1)
    assert "OVERDUE" in (await memsys("workflow", "list")).stdout
    hop = await diagnosis()
    assert (hop["state"], hop["detail"]) == ("warn", f"{NAME} is overdue")
