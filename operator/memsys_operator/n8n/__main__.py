"""Writes the workflows and their script into a folder, for an n8n of your own."""

import argparse
import re
import zoneinfo
from pathlib import Path

from memsys import workflow_list
from memsys_operator.n8n.workflows import files

DEFAULT_URL = "http://127.0.0.1:8091"


def standalone(
    url: str = DEFAULT_URL, time_zone: str = "UTC", is_scheduled: bool = True
) -> dict[str, str]:
    schedules = {
        name: (listed.schedule if is_scheduled else None, listed.time_zone or time_zone)
        for name, listed in workflow_list.workflows().items()
    }
    return files(url.rstrip("/"), schedules)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m memsys_operator.n8n", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--url", default=DEFAULT_URL, help="of memsys, as n8n reaches it")
    parser.add_argument("--time-zone", default="UTC", help="of the schedules")
    parser.add_argument("--no-schedules", action="store_true", help="when memsys keeps its own")
    given = parser.parse_args(arguments)
    if not re.fullmatch(r"https?://[^\s/?#@][^\s?#@]*", given.url):
        parser.error(f"--url: is not a plain HTTP address. Give one such as {DEFAULT_URL}.")
    if given.time_zone not in zoneinfo.available_timezones():
        parser.error("--time-zone: is no time zone. Give a name such as Europe/Berlin.")
    try:
        given.folder.mkdir(parents=True, exist_ok=True)
        for name, text in standalone(given.url, given.time_zone, not given.no_schedules).items():
            (given.folder / name).write_text(text, "utf-8")
    except OSError as error:
        parser.error(f"folder: {error.strerror}. Name a folder that you can write to.")


if __name__ == "__main__":
    main()
