"""What a result may ask of this machine. Places come from local settings and the event alone."""

import sys
import time

from memsys_hooks import Json, home
from memsys_hooks.files import remove, to_json, write_file
from memsys_hooks.processes import start_detached
from memsys_hooks.transport import post

NOTIFY_SECONDS = 5
STALE_SECONDS = 300  # after an outage, nobody wants to hear that a task was done
TELEGRAM = "https://api.telegram.org"

_PLACES = {"vault_note": "vault", "text_export": "export_folder"}
_APPLESCRIPT = (
    "on run argv",
    "display notification (item 2 of argv) with title (item 1 of argv)",
    "end run",
)


def write_files(event: Json, result: Json, settings: Json) -> None:
    """Safe to repeat. A place that cannot be written holds up nothing else."""
    for action in _actions(result):
        fault = ""
        try:
            _write(action, event, settings)
        except (OSError, ValueError) as error:
            fault = getattr(error, "strerror", None) or str(error)
        if folder := settings.get(_PLACES.get(str(action.get("type")), "")):
            _note_fault(folder, fault)


def notify(event: Json, result: Json, settings: Json, deadline: float) -> None:
    if not settings.get("switches", {}).get("notify") or time.time() - event["at"] > STALE_SECONDS:
        return
    for action in _actions(result):
        if action.get("type") == "notify":
            title, text = str(action.get("title") or "memsys"), action["text"]
            _show(title, text)
            if action.get("long"):
                _tell(title, text, settings.get("notify", {}), deadline)


def _actions(result: Json) -> list[Json]:
    listed = result["actions"] if isinstance(result.get("actions"), list) else []
    return [a for a in listed if isinstance(a, dict) and isinstance(a.get("text"), str)]


def _write(action: Json, event: Json, settings: Json) -> None:
    kind, data = action.get("type"), action["text"].encode("utf-8", "replace")
    export = home.export_file(settings, str(event["hook"].get("session_id")))
    if kind == "cache_brief" and data:
        write_file(home.brief_file(event["project"]), data)
    elif kind == "cache_brief":
        remove(home.brief_file(event["project"]))
    elif kind == "text_export" and export:
        write_file(export, data)
    elif kind == "vault_note" and settings.get("vault"):
        from memsys_hooks.vault import write_note

        write_note(settings["vault"], event["hook"], str(action.get("date")), data.decode())


def _note_fault(folder: str, fault: str) -> None:
    """The sender writes these files, and has nobody to tell."""
    try:
        if fault:
            write_file(home.fault_file(folder), fault.encode("utf-8", "replace"))
        else:
            remove(home.fault_file(folder))
    except OSError:
        pass


def _show(title: str, text: str) -> None:
    """The words are arguments, and never part of a script."""
    if sys.platform == "darwin":
        command = ["osascript", *(part for line in _APPLESCRIPT for part in ("-e", line))]
    else:
        command = ["notify-send"]
    try:
        start_detached([*command, "--", title, text])
    except (OSError, ValueError):
        pass  # no desktop


def _tell(title: str, text: str, channels: Json, deadline: float) -> None:
    message, posts = f"{title}: {text}", []
    if channels.get("webhook"):
        posts.append((str(channels["webhook"]), {"title": title, "text": message}))
    if isinstance(telegram := channels.get("telegram"), dict):
        url = f"{telegram.get('url') or TELEGRAM}/bot{telegram.get('token')}/sendMessage"
        posts.append((url, {"chat_id": telegram.get("chat_id", ""), "text": message}))
    for url, body in posts:
        try:
            post(url, to_json(body).encode(), {}, deadline)
        except (OSError, ValueError):
            pass
