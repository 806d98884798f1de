"""Judges what the server says of its workflows."""

from collections.abc import Iterator
from typing import Any

from memsys_cli.diagnosis.hops import Finding
from memsys_cli.diagnosis.site import Remedies


def judged(workflows: list[Any], unclaimed: int, remedies: Remedies) -> Iterator[Finding]:
    if unclaimed:
        waiting = "1 run waits" if unclaimed == 1 else f"{unclaimed} runs wait"
        yield Finding("fail", f"no worker takes the queue, where {waiting}", remedies.worker)
    for each in workflows:
        name, run = each["name"], each["last_run"]
        if run and run["status"] == "failed":
            yield Finding(
                "fail" if each["schedule"] else "warn",
                f"{name} failed: {run['error'] or 'an admin token sees why'}",
                f"Mend the cause, then run memsys workflow run {name}",
            )
        if each["overdue"]:
            yield Finding("warn", f"{name} is overdue", remedies.overdue.format(name=name))
    scheduled = sum(bool(each["next_run"]) for each in workflows)
    yield Finding(
        "pass", f"{scheduled} of {len(workflows)} are scheduled; none failed or is overdue"
    )
