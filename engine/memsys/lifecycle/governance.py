"""The monthly review: what a person should look over. It holds ids and figures, and no text."""

from typing import Any

from memsys.lifecycle.idleness import days_ago
from memsys.runs.pages import IS_CURRENT, each_page
from memsys.runs.run import Run, Step
from memsys.storage.database import Row
from memsys.text.escaping import plain_markdown

DAYS = 30
MAX_NAMED = 50

_FINDINGS = {
    "expiring": (f"Expiring within {DAYS} days", f"m.expires_at <= {days_ago(-DAYS)}"),
    "never_used": (
        f"Never used, and over {DAYS} days old",
        f"m.use_count = 0 AND m.kind <> 'conversation' AND m.created_at <= {days_ago(DAYS)}",
    ),
    "sensitive": ("Sensitive or restricted", "m.sensitivity >= 'sensitive'"),
    "redacted": (
        "Had a secret removed",
        "strpos(m.content, '[REDACTED:') > 0 OR strpos(m.metadata::text, '[REDACTED:') > 0",
    ),
}
COUNTS = list(_FINDINGS)

_COLUMNS = ", ".join(["m.id", *(f"({test}) AS {name}" for name, (_, test) in _FINDINGS.items())])


async def review(run: Run) -> None:
    """The output has `projects`, and the same as Markdown in `note`."""

    async def gather(step: Step, rows: list[Row]) -> None:
        for name in _FINDINGS:
            if ids := [str(row["id"]) for row in rows if row[name]]:
                project = run.output.setdefault("projects", {}).setdefault(step.project.name, {})
                found = project.setdefault(name, {"count": 0, "ids": []})
                found["count"] += len(ids)
                found["ids"] = (found["ids"] + ids)[:MAX_NAMED]
                step.count(name, len(ids))

    await each_page(run, "review", gather, IS_CURRENT, _COLUMNS)
    run.output["note"] = _note(run, run.output.setdefault("projects", {}))


def _note(run: Run, projects: dict[str, Any]) -> str:
    blocks = [f"# Memory review, {run.now:%Y-%m-%d}"]
    for project, findings in sorted(projects.items()):
        blocks.append(f"## {plain_markdown(project)}")
        for name, (heading, _) in _FINDINGS.items():
            if found := findings.get(name):
                more = found["count"] - len(found["ids"])
                lines = [f"- `{id}`" for id in found["ids"]] + [f"- and {more:,} more"] * (more > 0)
                blocks += [f"### {heading}: {found['count']:,}", "\n".join(lines)]
    ending = "Read one with `memory_get`." if projects else "Nothing needs a look."
    return "\n\n".join([*blocks, ending]) + "\n"
