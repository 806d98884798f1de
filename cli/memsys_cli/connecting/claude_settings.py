"""Our entries in Claude Code's `settings.json`: the hooks, and the plugin with its marketplace."""

import copy
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from memsys.errors import SetupError
from memsys.home import Home
from memsys_cli.connecting import plugin
from memsys_cli.connecting.json_file import Json, JsonFile, write_whole

HOOKS, PLUGINS, MARKETPLACES = "hooks", "enabledPlugins", "extraKnownMarketplaces"


def current_path() -> Path:
    folder = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")
    return folder.expanduser().absolute() / "settings.json"


class ClaudeSettings(JsonFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.copy_path = path.with_name(f"{path.name}.before-memsys")
        for key in (HOOKS, PLUGINS, MARKETPLACES):
            if not isinstance(self.value.get(key) or {}, dict):
                raise SetupError(f"{path}: {key} is not an object. Correct it first.")
        for event, groups in (self.value.get(HOOKS) or {}).items():
            if not isinstance(groups, list):
                raise SetupError(f"{path}: {HOOKS}.{event} is not a list. Correct it first.")

    @property
    def rivals(self) -> list[str]:
        """The same plugin from other marketplaces, which would offer every tool twice."""
        enabled = [name for name, is_on in (self.value.get(PLUGINS) or {}).items() if is_on]
        return [name for name in enabled if name.startswith("memsys@") and name != plugin.PLUGIN]

    @property
    def connected_home(self) -> Home | None:
        match self.value.get(MARKETPLACES):
            case {plugin.MARKETPLACE: {"source": {"path": str(path)}}}:
                return Home(Path(path).parent)
        return None

    @property
    def has_entries(self) -> bool:
        return bool(self.connected_home or our_commands(self.value))

    def connected(self, home: Home) -> Json:
        wanted, hooks = copy.deepcopy(self.value), plugin.hooks(home)
        if _our_groups(wanted) != hooks:
            wanted[HOOKS] = _without_ours(wanted).get(HOOKS, {})
            for event, groups in hooks.items():
                wanted[HOOKS].setdefault(event, []).extend(groups)
        source = {"source": "directory", "path": str(plugin.folder_of(home))}
        added: dict[str, Json] = {
            MARKETPLACES: {plugin.MARKETPLACE: {"source": source}},
            PLUGINS: dict.fromkeys(self.rivals, False) | {plugin.PLUGIN: True},
        }
        for key, entries in added.items():
            wanted[key] = (wanted.get(key) or {}) | entries
        return wanted

    def connect(self, home: Home) -> None:
        if self.data is not None and not self.has_entries:
            write_whole(self.copy_path, self.data)
        if self.connected_home != home:
            self._clear_registry()
        self.write(self.connected(home))

    def disconnect(self, rivals: list[str]) -> None:
        wanted = _without_ours(self.value)
        for name in wanted.get(PLUGINS, {}).keys() & rivals:
            wanted[PLUGINS][name] = True
        before = None
        with suppress(SetupError):
            before = ClaudeSettings(self.copy_path)
        if before and before.data is not None and _without_ours(before.value) == wanted:
            write_whole(self.path, before.data)
            self.copy_path.unlink()
        elif wanted or self.path.is_symlink():
            self.write(wanted)
        else:
            self.path.unlink()
        self._clear_registry()

    def _clear_registry(self) -> None:
        """Claude Code notes there what it has read from the settings, and notes it again."""
        for name, key in (("known_marketplaces", None), ("installed_plugins", "plugins")):
            with suppress(SetupError):
                file = JsonFile(self.path.with_name("plugins") / f"{name}.json")
                entries = file.value.get(key) if key else file.value
                ours = plugin.PLUGIN if key else plugin.MARKETPLACE
                if isinstance(entries, dict) and entries.pop(ours, None):
                    file.write(file.value)


def our_commands(settings: Json) -> dict[str, str]:
    """By event. It also reads a plugin's `hooks.json`."""
    return {
        event: next(handler["command"] for handler in groups[0][HOOKS] if _is_ours(handler))
        for event, groups in _our_groups(settings).items()
    }


def _our_groups(settings: Json) -> Json:
    found = {
        event: [group for group in groups if any(map(_is_ours, _handlers(group)))]
        for event, groups in (settings.get(HOOKS) or {}).items()
    }
    return {event: groups for event, groups in found.items() if groups}


def _without_ours(settings: Json) -> Json:
    rest = copy.deepcopy(settings)
    for event, groups in _our_groups(rest).items():
        for group in groups:
            group[HOOKS] = [handler for handler in group[HOOKS] if not _is_ours(handler)]
            if not group[HOOKS]:
                rest[HOOKS][event].remove(group)
    rest[HOOKS] = {event: groups for event, groups in (rest.get(HOOKS) or {}).items() if groups}
    (rest.get(PLUGINS) or {}).pop(plugin.PLUGIN, None)
    (rest.get(MARKETPLACES) or {}).pop(plugin.MARKETPLACE, None)
    return {k: v for k, v in rest.items() if v or k not in (HOOKS, PLUGINS, MARKETPLACES)}


def _handlers(group: Any) -> list[Any]:
    handlers = group.get(HOOKS) if isinstance(group, dict) else None
    return handlers if isinstance(handlers, list) else []


def _is_ours(handler: Any) -> bool:
    command = handler.get("command") if isinstance(handler, dict) else None
    return isinstance(command, str) and command.endswith(plugin.MARK)
