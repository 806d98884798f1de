"""Brings the monthly review's note to this machine, where the server cannot write."""

import os
import re
from pathlib import Path

import click

from memsys.errors import MemsysError, NotFound, SetupError, Unavailable
from memsys.home import Home
from memsys.text.escaping import plain_markdown
from memsys_cli.client import as_the_hooks_see, call_tool, request
from memsys_hooks import home as local

WORKFLOW = "monthly-governance-review"
QUOTED_CHARACTERS = 120
QUOTABLE = ("public", "internal")

_ENTRY = re.compile(r"^- `([0-9a-f-]{36})`$", re.MULTILINE)


@click.command()
@click.option("--save", is_flag=True, help="Write it to the vault that the hooks are set to.")
def note(save: bool) -> None:
    """Print the last monthly review, with the opening of each memory that is not sensitive."""
    runs = request("GET", f"/v1/workflows/runs?workflow={WORKFLOW}&status=succeeded")["runs"]
    if not (run := next((each for each in runs if not each["dry_run"]), None)):
        raise NotFound(f"there is no review yet. Make one with: memsys workflow run {WORKFLOW}")
    text = _ENTRY.sub(lambda entry: f"{entry[0]} {_opening(entry[1])}", run["output"]["note"])
    if not save:
        return click.echo(text, nl=False)
    file = _vault() / f"Memory review {run['started_at'][:10]}.md"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(0o600, exist_ok=False)
        file.write_text(text, "utf-8")
    except FileExistsError:
        raise SetupError(f"--save: {file} is there already. Move it to write it anew.") from None
    except OSError as error:
        raise SetupError(f"--save: cannot write {file}: {error.strerror}. Check it.") from None
    click.echo(f"Wrote {file}")


def _opening(id: str) -> str:
    """Read now, so that what was forgotten or made secret since the review stays out."""
    try:
        memory = call_tool("memory_get", {"id": id, "project": "*"})
    except Unavailable:
        raise
    except MemsysError:
        return "(no longer available)"
    if memory["sensitivity"] not in QUOTABLE:
        return f"({memory['sensitivity']})"
    ending = " ..." * (len(memory["content"]) > QUOTED_CHARACTERS)
    return plain_markdown(memory["content"][:QUOTED_CHARACTERS]) + ending


def _vault() -> Path:
    with as_the_hooks_see(Home.at()):
        if not (vault := local.settings().get("vault")):
            raise SetupError("--save: no vault is set. Set one with: memsys hooks set vault FOLDER")
        return Path(local.path(os.path.expanduser(vault)))
