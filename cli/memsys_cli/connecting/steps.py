"""Connects and disconnects. Whatever can be refused is checked before anything changes."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from memsys.errors import InvalidArgument, MemsysError, SetupError
from memsys.home import Home
from memsys_cli.client import as_the_hooks_see
from memsys_cli.connecting import autostart, claude_settings, credentials, keeper, plugin, targets
from memsys_cli.connecting.claude_settings import ClaudeSettings
from memsys_cli.connecting.connection import Connection, file_of
from memsys_hooks import home as local
from memsys_hooks import spool


@dataclass
class Report:
    dry_run: bool
    server: str | None = None
    changes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def will(self, change: str) -> bool:
        """Records a change, and says whether to make it."""
        self.changes.append(change)
        return not self.dry_run


@dataclass(frozen=True)
class Grant:
    token: str
    """The user's, or empty."""
    projects: list[str] | None
    """None keeps those of the connection."""


def connect(
    home: Home, wanted: targets.Wanted, grant: Grant, as_service: bool, report: Report
) -> None:
    settings, old = ClaudeSettings(claude_settings.current_path()), Connection.of(home)
    if is_unset := settings.connected(home) != settings.value:
        settings.require_writable()
    with as_the_hooks_see(home):
        local.settings()
    new = targets.choose(home, wanted, old)
    report.server = new.server or targets.address(home, new)
    with targets.reached(home, new) as url:
        _give_token(home, url, new, old, grant, report)
    new.settings = dict(old.settings) if old else {}
    rivals = {*new.settings.get(str(settings.path), []), *settings.rivals}
    new.settings[str(settings.path)] = sorted(rivals)
    if new != old and report.will(f"write {file_of(home)}"):
        new.save(home)
    if old and old.token != new.token:
        _revoke(home, old, grant.token if old.server == new.server else "", report)
    if new.forward:
        _keep_forward(home, new, as_service, report)
    elif old and old.forward:
        _end_forward(home, report)
    if plugin.differences(home) and report.will(f"copy the plugin to {plugin.folder_of(home)}"):
        plugin.install(home)
    report.changes += [f"switch off the plugin {name}" for name in settings.rivals]
    if is_unset and report.will(f"add the hooks and the plugin to {settings.path}"):
        settings = ClaudeSettings(settings.path)  # a running Claude Code may have changed it
        settings.connect(home)
        if settings.copy_path.exists():
            report.notes.append(f"Your earlier settings are kept in {settings.copy_path}.")


def disconnect(home: Home, token: str, report: Report) -> None:
    old = Connection.of(home)
    paths: dict[str, list[str]] = {str(claude_settings.current_path()): []}
    paths |= old.settings if old else {}
    ours = []
    for settings in [ClaudeSettings(Path(path)) for path in paths]:
        if (owner := settings.connected_home) and owner.folder.resolve() != home.folder.resolve():
            advice = f"To disconnect that, pass --home {owner.folder}"
            report.notes.append(f"{settings.path} is connected to another home. {advice}")
        elif settings.has_entries:
            settings.require_writable()
            ours.append(settings)
    for settings in ours:
        if report.will(f"remove the hooks and the plugin from {settings.path}"):
            settings.disconnect(paths[str(settings.path)])
    if (folder := plugin.folder_of(home)).exists() and report.will(f"delete {folder}"):
        shutil.rmtree(folder)
    if old:
        report.server = old.server or targets.address(home, old)
        _note_spool(home, report)
        _revoke(home, old, token, report)
        if report.will(f"delete {file_of(home)}"):
            file_of(home).unlink()
        if old.forward:
            _end_forward(home, report)


def _give_token(
    home: Home, url: str, new: Connection, old: Connection | None, grant: Grant, report: Report
) -> None:
    held = old if old and old.server == new.server else None
    is_member = grant.token and credentials.require_accepted(url, grant.token) == "member"
    admin = "" if is_member else grant.token
    new.projects = grant.projects if grant.projects is not None else held.projects if held else []
    if is_member and not (held and held.token == grant.token):
        if grant.projects:
            raise InvalidArgument("--project: needs an admin token. This one is used as it is.")
        new.token, new.projects = grant.token, []
        if report.will("use the token that was given"):
            credentials.require_hooks(url, new.token)
    elif held and held.projects == new.projects and credentials.rank(url, held.token) == "member":
        new.token, new.token_name = held.token, held.token_name
    else:
        if not (admin := admin or targets.admin_token(home, new) or ""):
            raise SetupError(
                "a token is needed. Pass one with --token. An admin makes it with: "
                f"memsys token create NAME --scope {','.join(credentials.SCOPES)}"
            )
        credentials.require_accepted(url, admin)
        reach = ", ".join(new.projects) or "every project"
        if report.will(f"make a token that may read, write and review in {reach}"):
            credentials.require_hooks(url, admin)
            credentials.issue(url, admin, new)


def _revoke(home: Home, old: Connection, given: str, report: Report) -> None:
    if not old.token_name:
        return
    with suppress(MemsysError), targets.reached(home, old) as url:
        if credentials.rank(url, old.token) == "refused":
            return
        is_admin = given and credentials.rank(url, given) == "admin"
        if admin := given if is_admin else targets.admin_token(home, old):
            if not report.dry_run:
                credentials.revoke(url, admin, old.token_name)
            report.changes.append(f"revoke the token {old.token_name}")
            return
    report.notes.append(
        f"The old token is still valid. As an admin, run: memsys token revoke {old.token_name}"
    )


def _keep_forward(home: Home, new: Connection, as_service: bool, report: Report) -> None:
    assert new.forward
    unit, was_running = autostart.file_of(home), keeper.is_running(home)
    if not as_service and unit.exists() and report.will(f"delete {unit}"):
        autostart.remove(home)
    elif as_service and autostart.is_available() and not autostart.is_installed(home):
        if report.will(f"write {unit}") and not autostart.install(home):
            report.changes.pop()
            report.notes.append("The service was refused, so hooks start the forward when needed.")
    if not was_running:
        report.changes.append(f"keep a port-forward at {new.url}")
    if not report.dry_run:
        keeper.start(home, new.forward)


def _end_forward(home: Home, report: Report) -> None:
    if report.will("stop the port-forward"):
        autostart.remove(home)
        keeper.wait_until_stopped(home)


def _note_spool(home: Home, report: Report) -> None:
    with suppress(MemsysError), as_the_hooks_see(home):
        if count := spool.state()["waiting"]:
            report.notes.append(
                f"{count} unsent events stay in {home.folder / 'spool'}, for when you connect "
                "to this server again."
            )
