"""One n8n workflow for each of memsys's. It asks the server for a run, and fails if that does."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from memsys import workflow_list
from memsys.workflow_list import Listed
from memsys_operator.n8n import gateway
from memsys_operator.n8n.nodes import Canvas, Json, branch, expression, node, request

SCRIPT = "provision.sh"
PUBLISHED = "published.txt"

Schedules = Mapping[str, tuple[str | None, str]]
"""By a workflow's name: its cron line, or None if n8n is not to start it, and its time zone."""

# The script knows both. The ids that n8n makes have no dash, so none begins like ours.
_ID_PREFIX = "memsys-"
_CREDENTIAL = {"httpHeaderAuth": {"id": "memsys-token", "name": "memsys"}}
_ID_LIMIT = 36
_RUN_TIMEOUT_MS = 2 * 60 * 60 * 1000
_WHY = "`Run ${$json.run_id} of ${$json.workflow}: ${$json.error || 'it is ' + $json.status}`"


def files(url: str, schedules: Schedules) -> dict[str, str]:
    """The folder that the script installs, for the server at `url`. It holds no token."""
    found, published = {}, []
    for name, listed in workflow_list.workflows().items():
        line, time_zone = schedules[name]
        found[f"{name}.json"] = json.dumps(_workflow(listed, url, line, time_zone), indent=2) + "\n"
        if line or name == gateway.NAME:
            published.append(f"{workflow_id(name)}\n")
    script = Path(__file__).with_name(SCRIPT).read_text("utf-8")
    return found | {PUBLISHED: "".join(published), SCRIPT: script}


def workflow_id(name: str) -> str:
    """Fixed, so that another import replaces the workflow."""
    id = _ID_PREFIX + name
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    return id if len(id) <= _ID_LIMIT else id[: _ID_LIMIT - len(digest)] + digest


def _workflow(listed: Listed, url: str, line: str | None, time_zone: str) -> Json:
    canvas = Canvas(workflow_id(listed.name))
    outcome = canvas.add("Did it succeed", branch(2, "$json.status === 'succeeded' ? 0 : 1"), 2, 0)
    canvas.join(outcome, canvas.add("Counts", node("noOp", 1), 3, 0))
    failure = node("stopAndError", 1, errorMessage=expression(_WHY))
    canvas.join(outcome, canvas.add("Failed", failure, 3, 1), output=1)

    route = f"{url}/v1/workflows/{listed.name}/run"
    by_hand = canvas.add("Run", _run(route, dry_run=False), 1, 0)
    canvas.join(canvas.add("By hand", node("manualTrigger", 1), 0, 0), by_hand)
    canvas.join(by_hand, outcome)
    if line:
        rule = {"interval": [{"field": "cronExpression", "expression": line}]}
        # Asked again, the server gives the unfinished run back, so a retry starts no twin.
        retried = {"retryOnFail": True, "maxTries": 5, "waitBetweenTries": 5000}
        due = canvas.add("Scheduled run", _run(route, scheduled=True) | retried, 1, 1)
        canvas.join(canvas.add("Schedule", node("scheduleTrigger", 1.2, rule=rule), 0, 1), due)
        canvas.join(due, outcome)

    settings = {"executionOrder": "v1", "timezone": time_zone}
    if listed.name == gateway.NAME:
        gateway.draw(canvas, url, row=2)
        settings |= gateway.SETTINGS
    return {
        "id": canvas.workflow_id,
        "name": f"memsys: {listed.name}",
        "description": listed.description,
        "active": False,
        "settings": settings,
        "nodes": canvas.nodes,
        "connections": canvas.connections,
    }


def _run(route: str, **flags: bool) -> Json:
    call = request(
        route,
        json.dumps({"wait": True, **flags}),
        {"timeout": _RUN_TIMEOUT_MS},
        authentication="genericCredentialType",
        genericAuthType="httpHeaderAuth",
    )
    return call | {"credentials": _CREDENTIAL}
