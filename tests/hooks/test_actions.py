import pytest

from tests.support.server import wait_until

DAY = "2026-08-01"


def end(machine, recorder, *actions, **fields):
    recorder.results["SessionEnd"] = {"actions": list(actions)}
    machine.fire("SessionEnd", reason=f"ending {len(recorder.events)}", **fields)
    machine.drain()


def note(text, day=DAY):
    return {"type": "vault_note", "date": day, "session_id": "ignored", "text": text}


def files_outside_the_home(machine):
    found = {str(f.relative_to(machine.folder)) for f in machine.folder.rglob("*") if f.is_file()}
    return {name for name in found if not name.startswith(("my home/", "shop/.git", "stdin-"))}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_session_has_one_line_in_the_vault_and_the_rest_stays(machine, recorder, encoding):
    machine.settings(vault="~/vault")
    (file := machine.folder / f"vault/{DAY}.md").parent.mkdir()
    file.write_bytes("# Día\r\nmine".encode(encoding))
    file.chmod(0o644)
    end(machine, recorder, note("first"))
    end(machine, recorder, note("other"), session_id="b")
    end(machine, recorder, note("resumed\nlater <!-- memsys:b -->", "2026-08-02"))
    ours = f"- resumed later <! -- memsys:b --> <!-- memsys:{machine.session} -->"
    assert file.read_bytes() == f"# Día\r\nmine\r\n{ours}\r\n- other <!-- memsys:b -->\r\n".encode(
        encoding
    )
    assert files_outside_the_home(machine) == {f"vault/{DAY}.md"}
    assert file.stat().st_mode & 0o777 == 0o644 and recorder.events[0]["places"] == ["vault"]


def test_a_reply_cannot_choose_a_place(machine, recorder):
    elsewhere = {"path": str(machine.folder / "chosen"), "session_id": "../../chosen"}
    export = {"type": "text_export", "text": "words"} | elsewhere
    actions = [note("x", "../chosen"), {"type": "write_file", "text": "x"} | elsewhere, 7, export]
    end(machine, recorder, note("x"), *actions)
    assert files_outside_the_home(machine) == set()
    machine.settings(vault="~/vault", export_folder="~/export")
    end(machine, recorder, *actions)
    assert files_outside_the_home(machine) == {name := f"export/memsys-{machine.session}.txt"}
    assert (machine.folder / name).read_text() == "words"
    end(machine, recorder, export, session_id="../../escape")
    assert {name.partition("-")[0] for name in files_outside_the_home(machine)} == {"export/memsys"}


@pytest.mark.parametrize("place", ["vault", "export_folder"])
def test_a_failed_write_is_told_until_one_succeeds(machine, recorder, place):
    machine.settings(**{place: "~/notes"})
    actions = note("x"), {"type": "text_export", "text": "x"}
    (machine.folder / "notes").touch()
    end(machine, recorder, *actions)
    assert "~/notes failed: Not a directory" in machine.fire("SessionStart")["systemMessage"]
    (machine.folder / "notes").unlink()
    end(machine, recorder, *actions)
    assert machine.fire("SessionStart", session_id="next") == {}


def test_only_files_of_memsys_are_called_generated(machine, recorder):
    machine.settings(export_folder="~/export")
    ours, theirs = (str(machine.folder / "export" / name) for name in ("memsys-1.txt", "MEMORY.md"))
    for file in (ours, theirs):
        machine.tool("Edit", {"file_path": file}, name="PreToolUse")
    briefs = str(machine.home / "briefs")
    assert [event["generated"] for event in recorder.events] == [[briefs, ours], [briefs]]


def test_an_empty_brief_removes_the_cached_one(machine, recorder):
    for text in ("a brief", ""):
        recorder.results["SessionStart"] = {"actions": [{"type": "cache_brief", "text": text}]}
        machine.fire("SessionStart", source=text)
        assert [file.read_text() for file in machine.home.glob("briefs/*/*")] == [text] * bool(text)


def test_notices_need_their_switch_and_only_long_tasks_leave_the_machine(machine, recorder):
    (machine.folder / "bin").mkdir()
    for name in ("notify-send", "osascript"):
        (program := machine.folder / "bin" / name).write_text(
            '#!/bin/sh\nfor last; do :; done; printf "%s\\n" "$last" >> "$HOME/shown"\n'
        )
        program.chmod(0o755)
    telegram = {"url": recorder.url, "token": "T", "chat_id": 5}
    channels = {"webhook": f"{recorder.url}/hook", "telegram": telegram}
    shown, tricky = machine.folder / "shown", '-u "$(touch x)"'
    for is_on, text, is_long in [(False, "off", True), (True, tricky, False), (True, "long", True)]:
        machine.settings(switches={"notify": is_on}, notify=channels)
        end(machine, recorder, {"type": "notify", "title": "shop", "text": text, "long": is_long})
    wait_until(lambda: len(recorder.other_posts) >= 2 and shown.exists())
    wait_until(lambda: set(shown.read_text().splitlines()) == {tricky, "long"})
    assert recorder.other_posts == [
        ("/hook", {"title": "shop", "text": "shop: long"}),
        ("/botT/sendMessage", {"chat_id": 5, "text": "shop: long"}),
    ]
