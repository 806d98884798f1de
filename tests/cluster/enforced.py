"""Asking a system for backups, drills and restores, and watching its canary."""

import json
import secrets
from datetime import UTC, datetime, timedelta

from tests.cluster.kubectl import eventually
from tests.cluster.system import System

# Time is for bench/ to show. On a crowded node, any limit would be missed now and then.
ANY_SPEED = {"maxP95Ms": 60_000}


def request(system: System, kind: str, **spec) -> dict:
    """Applies a MemoryBackup or a MemoryRestore. Returns its last status, and its name."""
    name = f"asked-{secrets.token_hex(3)}"
    header = {"apiVersion": "memsys.dev/v1alpha1", "kind": kind, "metadata": {"name": name}}
    system.kubectl.apply(header | {"spec": {"system": system.name} | spec})

    def status() -> dict:
        return system.kubectl.get(kind, name).get("status", {})

    eventually(lambda: status().get("phase") in ("Succeeded", "Failed"), lambda: f"{status()}", 180)
    return status() | {"name": name}


def miss_two_weeks(system: System, cron_job: str) -> None:
    long_ago = {"lastScheduleTime": f"{datetime.now(UTC) - timedelta(weeks=2):%FT%TZ}"}
    patch = ["--subresource=status", "--type=merge", "-p", json.dumps({"status": long_ago})]
    system.kubectl("patch", "cronjob", cron_job, *patch)


def scheduled(system: System, command: str) -> dict:
    """Tells the CronJob that it last ran two weeks ago. Returns the run that makes up for it."""
    field = {"backup": "lastAttempt", "drill": "lastDrill"}[command]

    def last() -> dict:
        return system.read()["status"].get("backup", {}).get(field, {})

    before = last()
    # A Job is named after its turn, so the one that took this turn must go.
    system.kubectl("delete", "jobs", f"-l{system.selector},memsys.dev/task={command}")
    miss_two_weeks(system, f"{system.name}-{command}")
    return eventually(lambda: (run := last()) != before and run, f"the {command}", 180)


def next_canaries(system: System, until_passed: bool) -> list[dict]:
    """The runs that begin from now on, up to the first with that outcome."""
    now, runs = datetime.now(UTC), {}

    def is_reached() -> bool:
        run = system.read()["status"]["canary"]
        # One that was under way counts if it has the outcome, and is no miss if it has not.
        if datetime.fromisoformat(run["lastRun"]) > now or run["passed"] == until_passed:
            runs[run["lastRun"]] = run
        return run["passed"] == until_passed

    eventually(is_reached, lambda: f"passed to be {until_passed}: {runs}", 180)
    return list(runs.values())
