"""Claude Code's settings, as people have them."""

import json
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsys.home import Home
from memsys_cli.connecting.claude_settings import ClaudeSettings, our_commands

THEIR_HOOK = {"type": "command", "command": "notify-send memsys"}
THEIRS = {
    "model": "größe",
    "hooks": {"Stop": [{"hooks": [THEIR_HOOK]}], "FileChanged": []},
    "enabledPlugins": {"other@market": True, "memsys@memsys": True},
}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters(), max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["hooks", "command", "x"]), inner)
    ),
    max_leaves=6,
)


def read(file):
    return json.loads(file.read_bytes().decode())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_linked_file_keeps_its_entries_layout_and_mode_and_comes_back_whole(laptop, encoding):
    real = laptop.folder / "dotfiles.json"
    saved = json.dumps(THEIRS, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    real.write_bytes(saved.encode(encoding))
    real.chmod(0o640)
    laptop.settings.symlink_to(real)
    copy = laptop.settings.with_name("settings.json.before-memsys")

    assert str(copy) in laptop.run("connect")
    assert copy.read_bytes() == saved.encode(encoding)
    assert real.read_bytes().startswith('{\r\n\t"model": "größe",\r\n'.encode())
    assert read(real)["hooks"]["Stop"][0] == {"hooks": [THEIR_HOOK]}
    enabled = {"other@market": True, "memsys@memsys": False, "memsys@memsys-local": True}
    assert read(real)["enabledPlugins"] == enabled

    laptop.run("disconnect")
    assert real.read_bytes() == saved.encode(encoding) and not copy.exists()
    assert laptop.settings.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640


def test_later_edits_outlast_a_repeat_and_a_disconnect(laptop):
    laptop.settings.write_text('{"model": "a"}')
    laptop.run("connect")
    edited = read(laptop.settings) | {"model": "b"}
    edited["hooks"]["Stop"][0]["hooks"].append(THEIR_HOOK)
    laptop.settings.write_text(json.dumps(edited))
    registry = laptop.settings.with_name("plugins") / "installed_plugins.json"
    registry.parent.mkdir()
    registry.write_text('{"plugins": {"memsys@memsys-local": [{}], "other@market": [{}]}}')

    laptop.run("connect")
    assert read(laptop.settings.with_name("settings.json.before-memsys")) == {"model": "a"}
    assert sum(len(group["hooks"]) for group in read(laptop.settings)["hooks"]["Stop"]) == 2
    laptop.run("disconnect")
    assert read(laptop.settings) == {"model": "b", "hooks": {"Stop": [{"hooks": [THEIR_HOOK]}]}}
    assert read(registry) == {"plugins": {"other@market": [{}]}}


def test_a_file_that_cannot_be_parsed_or_written_is_refused(laptop):
    for data, cause in {
        b'{\n// mine\n"model": "a"}': "line 2",
        b'{"model": "gr\xf6\xdfe"}': "not valid JSON",
        b'{"limit": 1e999}': "not valid JSON",
        b"[]": "JSON object",
        b'{"hooks": [1]}': "hooks is not an object",
        b'{"hooks": {"Stop": {}}}': "hooks.Stop is not a list",
    }.items():
        laptop.settings.write_bytes(data)
        message = laptop.refused("connect")
        assert cause in message and str(laptop.settings) in message
    assert "not a list" in laptop.refused("disconnect")
    laptop.settings.write_text("{}")
    laptop.settings.chmod(0o444)
    assert "read-only" in laptop.refused("connect")


@settings(max_examples=40)
@given(other=VALUES, groups=st.lists(VALUES, max_size=3))
def test_disconnect_undoes_connect_whatever_else_is_there(tmp_path_factory, other, groups):
    folder = tmp_path_factory.mktemp("settings")
    file, theirs = folder / "settings.json", {"other": other, "hooks": {"Stop": [*groups, {}]}}
    file.write_text(json.dumps(theirs))
    for home in (Home(folder / "first"), Home(folder / "second")):
        ClaudeSettings(file).connect(home)
    connected = ClaudeSettings(file)
    assert connected.connected(home) == connected.value
    assert all("second" in command for command in our_commands(connected.value).values())
    connected.copy_path.unlink()
    connected.disconnect([])
    assert read(file) == theirs
