"""Words the server's result, or the cached brief, as Claude Code reads it."""

import os
import time

from memsys_hooks import Json, home
from memsys_hooks.files import read_text

LONGEST_CONTEXT = 10_000  # Claude Code turns more into a file

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


def output(hook: Json, result: Json) -> Json:
    """Never `allow`: that would skip the user's own permission prompt."""
    name = hook["hook_event_name"]
    said = {key: value for key, value in result.items() if isinstance(value, str) and value}
    if name == "Stop":
        may_block = "block" in said and not hook.get("stop_hook_active")
        return {"decision": "block", "reason": said["block"]} if may_block else {}
    specific = Json()
    if "context" in said:
        specific["additionalContext"] = _fitted(said["context"])
    if name == "PreToolUse":
        if decision := next((word for word in ("deny", "ask") if word in said), None):
            specific |= {"permissionDecision": decision, "permissionDecisionReason": said[decision]}
        given, addition = hook.get("tool_input"), said.get("append_to_prompt")
        if addition and isinstance(given, dict) and isinstance(given.get("prompt"), str):
            prompt = given["prompt"] + "\n\n" + addition.lstrip("\n")
            specific["updatedInput"] = given | {"prompt": prompt}
    return {"hookSpecificOutput": {"hookEventName": name} | specific} if specific else {}


def cached_brief(project: str | None, settings: Json) -> Json:
    file = home.brief_file(project)
    try:
        brief, age = read_text(file).strip(), time.time() - os.path.getmtime(file)
    except OSError:
        return {}
    if not brief or not settings.get("switches", {}).get("brief", True):
        return {}
    note = f"memsys gave no fresh brief. This one was saved {_span(age)} ago, and may be outdated."
    return output({"hook_event_name": "SessionStart"}, {"context": f"{note}\n{brief}"})


def _fitted(text: str) -> str:
    """Cuts whole lines, and keeps the last, which closes the fence around memories."""
    if len(text) <= LONGEST_CONTEXT:
        return text
    closing = text.rstrip().rpartition("\n")[2][-100:]
    kept = text[: LONGEST_CONTEXT - len(closing) - 1]
    return (kept.rpartition("\n")[0] or kept) + "\n" + closing


def _span(seconds: float) -> str:
    for unit, length in _UNITS:
        if (count := int(seconds // length)) > 0:
            return f"{count} {unit}{'s' * (count > 1)}"
    return "less than a minute"
