"""Keeps one line for each conversation in a daily note, which is otherwise the user's."""

import os
from datetime import date

from memsys_hooks import Json, home
from memsys_hooks.files import Locked, write_file
from memsys_hooks.sessions import state_file

_ENCODINGS = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}


def write_note(vault: str, hook: Json, day: str, text: str) -> None:
    """A conversation that is resumed on a later day keeps its line in the first day's note."""
    marker = f"<!-- memsys:{home.label(str(hook.get('session_id')))} -->"
    words = " ".join(text.replace("<!--", "<! --").split()).removeprefix("- ")
    with Locked(home.path("hooks", "vault.lock")), Locked(state_file(hook, "note")) as state:
        day = date.fromisoformat(state.read().get("day", day)).isoformat()
        note = os.path.realpath(home.path(os.path.expanduser(vault), f"{day}.md"))
        _put_line(note, f"- {words} {marker}", marker)
        state.write({"day": day})


def _put_line(note: str, line: str, marker: str) -> None:
    """Every other byte stays, whatever the encoding and the line ends."""
    try:
        with open(note, "rb") as file:
            data, mode = file.read(), os.stat(note).st_mode & 0o777
    except FileNotFoundError:
        data, mode = b"", 0o600
    encoding = _ENCODINGS.get(data[:2], "utf-8")
    text = data.decode(encoding, "surrogateescape")
    if (found := text.find(marker)) >= 0:
        start = text.rfind("\n", 0, found) + 1 or int(text.startswith("\ufeff"))
        text = text[:start] + line + text[found + len(marker) :]
    else:
        ending = "\r\n" if "\r\n" in text else "\n"
        is_open = text.lstrip("\ufeff") and not text.endswith("\n")
        text += (ending if is_open else "") + line + ending
    write_file(note, text.encode(encoding, "surrogateescape"), mode)
