"""Takes one event on its way: to the server while Claude Code waits, or else into the spool."""

import os
import time

from memsys_hooks import Json, events, home, replies, sessions, spool
from memsys_hooks.exclusions import Exclusions
from memsys_hooks.files import decode, parse_json
from memsys_hooks.link import Fault, Link

# The share of its time that an event lets earlier ones take, so that they arrive first.
HEAD_START = {"SessionStart": 0.5, "Stop": 0.5}
USUAL_HEAD_START = 0.2
PLUGIN_YIELDS_SECONDS = 0.25
UNFELT_SECONDS = 0.2


def handle(received: bytes, deadline: float) -> Json:
    """What to print. `deadline` is on the monotonic clock."""
    text = decode(received)
    hook = parse_json(text)
    name = hook["hook_event_name"]
    try:
        settings, server = home.settings(), home.server()
    except home.BadSettings as error:
        return _notice(hook, f"memsys captures nothing until this is mended: {error}")
    link = Link(server, settings)
    if name == "Ping":
        return _ping(hook, link, deadline)
    if name not in events.KNOWN:
        return {}
    if (exclusions := Exclusions(settings)).covers_event(hook):
        if exclusions.covers_event({"cwd": hook.get("cwd")}):  # and not just this tool call
            sessions.note_exclusion(hook)
        return {}
    may_block = name == "Stop" and settings.get("switches", {}).get("commit-block", False)
    if may_block and events.layer() == "plugin":
        time.sleep(PLUGIN_YIELDS_SECONDS)  # to the settings layer, whose Stop is never async
    occasion = sessions.claim(hook, text, events.layer())
    if occasion is None:
        return {}
    event = events.build(hook, settings, occasion)
    if events.may_tell_of_files(hook) and settings.get("switches", {}).get("staleness", True):
        from memsys_hooks import sightings

        event |= sightings.of_event(hook, event, exclusions, deadline)
    if may_block:
        _keep(events.transcript_event(event, []), link, hook.get("transcript_path"))
    if may_block or events.is_answered(hook):
        return _ask(hook, event, link, deadline)
    _capture(hook, event, link, deadline)
    return {}


def _ask(hook: Json, event: Json, link: Link, deadline: float) -> Json:
    name = hook["hook_event_name"]
    try:
        if name != "SessionStart" and link.last_fault() == "hung":
            raise Fault("is still not answering")
        share = HEAD_START.get(name, USUAL_HEAD_START)
        _let_spool_pass(link, (deadline - time.monotonic()) * share, name == "SessionStart")
        result = link.send([event | {"live": True}], deadline)[0]
    except Fault as fault:
        is_kept = name != "PreToolUse" and _keep(event, link)  # only its answer matters
        if name != "SessionStart":
            return {}
        fate = "This conversation waits on disk" if is_kept else "Nothing can be saved meanwhile"
        warning = f"memsys: {link.describe(fault)}. {fate}. Run memsys doctor."
        return replies.cached_brief(event["project"], link.settings) | _notice(hook, warning)
    if result["status"] == "refused":
        spool.set_aside(event, result.get("error"))
        return _notice(hook, f"memsys: the server refused an event: {result.get('error')}")
    _act(event, result, link, deadline)
    output = replies.output(hook, result)
    if name != "SessionStart":
        return output
    if not output and "brief" in result.get("dropped", ()):  # it was late, or failed
        output = replies.cached_brief(event["project"], link.settings)
    if faults := home.write_faults(link.settings):
        output |= _notice(hook, f"memsys: {faults[0]} Run memsys doctor.")
    return output


def _capture(hook: Json, event: Json, link: Link, deadline: float) -> None:
    name = hook["hook_event_name"]
    transcript = hook.get("transcript_path") if name in events.WITH_TRANSCRIPT else None
    if not _keep(event, link, transcript):
        if link.last_fault() != "hung":  # the disk is full or read-only, but the server may be up
            _act(event, link.send([event], deadline)[0], link, deadline)
    elif name in ("Stop", "PreCompact"):  # so that what was said is recallable at their end
        left = deadline - time.monotonic()
        is_chosen = bool(os.environ.get("MEMSYS_HOOK_SECONDS"))
        _let_spool_pass(link, left if is_chosen else min(left, UNFELT_SECONDS))


def _keep(event: Json, link: Link, transcript: object = None) -> bool:
    """Spools the event, with the transcript's new turns, and sees that a sender runs."""
    from memsys_hooks import sender

    try:
        if isinstance(transcript, str) and os.path.isfile(transcript):
            from memsys_hooks.transcript import spool_with_turns

            spool_with_turns(event, os.path.abspath(transcript), link.server, link.settings)
        else:
            spool.add({"event": event}, link.server, link.settings)
    except OSError:
        return False
    sender.wake()
    return True


def _let_spool_pass(link: Link, seconds: float, insist: bool = False) -> None:
    if spool.waiting(link.server) and (insist or link.last_fault() not in ("hung", "behind")):
        from memsys_hooks import sender

        sender.wait(link, seconds)


def _act(event: Json, result: Json, link: Link, deadline: float) -> None:
    if result.get("survey"):
        from memsys_hooks import surveys

        surveys.start(event)
    if result.get("actions"):
        from memsys_hooks import actions

        actions.write_files(event, result, link.settings)
        actions.notify(event, result, link.settings, deadline)


def _ping(hook: Json, link: Link, deadline: float) -> Json:
    event = events.build(hook, link.settings, str(time.time_ns()))
    if Exclusions(link.settings).covers_event(hook):
        event |= {"project": None, "root": None, "hook": {"hook_event_name": "Ping"}}
    try:
        result = link.send([event | {"live": True}], deadline)[0]
    except Fault as fault:
        return _notice(hook, f"memsys: {link.describe(fault)}.")
    if result["status"] == "refused":
        return _notice(hook, f"memsys: the server refused an event: {result.get('error')}")
    return replies.output({"hook_event_name": "UserPromptSubmit"}, result)


def _notice(hook: Json, message: str) -> Json:
    """For the user's eyes, once in a conversation."""
    name = hook["hook_event_name"]
    is_due = name == "Ping" or (name == "SessionStart" and sessions.is_first_notice(hook))
    return {"systemMessage": message} if is_due else {}
