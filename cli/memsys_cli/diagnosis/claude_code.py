"""The hops between Claude Code and the server, which `memsys connect` sets up."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memsys.errors import SetupError, Unavailable
from memsys.home import Home
from memsys.model.access import GLOBAL_PROJECT
from memsys_cli.client import as_the_hooks_see, is_alive
from memsys_cli.connecting import claude_settings, keeper, plugin, port_forward, proof
from memsys_cli.connecting.claude_settings import ClaudeSettings
from memsys_cli.connecting.connection import Connection, Forward
from memsys_cli.diagnosis.hops import Finding, Hop
from memsys_hooks import home as local
from memsys_hooks import spool

RECONNECT = "Run memsys connect."
PATIENCE_SECONDS = 60
"""An event that is younger may just be on its way."""
PROBE_SECONDS = 20.0


def round_trip(home: Home, needs: tuple[str, ...] = ()) -> list[Hop]:
    def settings_hooks() -> Iterator[Finding]:
        yield Finding("pass", proof.settings_hooks(home, _settings()))

    def plugin_hooks() -> Iterator[Finding]:
        yield Finding("pass", proof.plugin_hooks(home, _settings()))

    def bridge() -> Iterator[Finding]:
        yield Finding("pass", proof.bridge(home, GLOBAL_PROJECT))

    return [
        Hop("settings-hooks", settings_hooks, RECONNECT, needs),
        Hop("plugin-hooks", plugin_hooks, RECONNECT, needs),
        Hop("bridge", bridge, RECONNECT, needs),
    ]


def forward_hops(home: Home) -> list[Hop]:
    """Those that come before the server."""
    forward = (connection := _connection(home)) and connection.forward
    if not forward or os.environ.get("MEMSYS_URL", "").strip() not in ("", forward.url):
        return []
    remedy = (
        f"Run memsys doctor --system {forward.system} --namespace {forward.namespace} "
        f"--context {forward.context}"
    )
    return [Hop("forward", lambda: _forward(home, forward), remedy)]


def client_hops(home: Home) -> list[Hop]:
    hops = [Hop("claude-code", lambda: _installation(home), RECONNECT)]
    if _connection(home):
        hops += round_trip(home, ("claude-code", "server"))
    if _connection(home) or os.path.isdir(home.folder / "spool"):
        hops.append(Hop("spool", lambda: _spool(home), "", ["claude-code"]))
    return hops


def _connection(home: Home) -> Connection | None:
    with suppress(SetupError):  # the hop `claude-code` reports it
        return Connection.of(home)
    return None


def _settings() -> ClaudeSettings:
    return ClaudeSettings(claude_settings.current_path())


def _installation(home: Home) -> Iterator[Finding]:
    try:
        connection = Connection.of(home)
        with as_the_hooks_see(home):
            faults = local.write_faults(settings := local.settings())
        path = _settings().path if connection else None
    except SetupError as error:
        yield Finding("fail", str(error), "Correct that file.")
        return
    if unknown := local.unknown_names(settings):  # a misspelt exclusion excludes nothing
        detail = f"hooks.json has names that do nothing: {', '.join(unknown)}"
        yield Finding("warn", detail, f"Correct them in {home.folder / 'hooks.json'}")
    for fault in faults:
        yield Finding("warn", fault, "Make it writable, or name another with memsys hooks set.")
    if not connection:
        yield Finding("warn", "is not connected")
    elif plugin.differences(home):
        yield Finding("warn", "the plugin is not that of this memsys, or was changed")
    else:
        yield Finding("pass", f"is connected in {path}")


def _forward(home: Home, forward: Forward) -> Iterator[Finding]:
    is_kept = keeper.is_running(home)
    if is_alive(forward.url, PROBE_SECONDS):
        state = "kept at" if is_kept else "no memsys forward keeps"
        yield Finding("pass" if is_kept else "warn", f"{state} {forward.url}", RECONNECT)
    elif is_kept:
        raise Unavailable(
            f"{forward.url} does not lead to {forward.name}: {keeper.last_error(home)}"
        )
    elif port_forward.is_free(forward.port):
        yield Finding("fail", "memsys forward is not running", RECONNECT)
    else:
        remedy = "Choose another with memsys connect --port PORT"
        yield Finding("fail", f"another program holds port {forward.port}", remedy)


def _spool(home: Home) -> Iterator[Finding]:
    with as_the_hooks_see(home):
        state, folder = spool.state(), Path(spool.path())
    if state["waiting"] and (age := time.time() - state["oldest"]) > PATIENCE_SECONDS:
        detail = f"{state['waiting']} events wait, the oldest for {age / 60:.0f} min"
        yield Finding("warn", detail, "Mend the other hops. The next hook then sends them.")
    if state["dropped"]:
        remedy = f"Raise spool_megabytes in {home.folder / 'hooks.json'}"
        yield Finding("warn", f"{state['dropped']} events were dropped unsent", remedy)
    if state["refused"]:
        remedy = f"Read why in {folder / 'refused'}, and then delete it."
        yield Finding("warn", f"the server refused {state['refused']} events", remedy)
    if state["elsewhere"]:
        remedy = f"Connect to that server again, or delete them from {folder}"
        yield Finding("warn", f"{state['elsewhere']} events wait for another server", remedy)
    yield Finding("pass", f"{state['waiting']} events wait")
