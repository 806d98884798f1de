import tracemalloc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memsys_hooks.exclusions import Exclusions
from memsys_hooks.transcript import LONGEST_LINE, MOST_TURNS, Transcript

NOON = "2026-08-01T12:00:00Z"


@pytest.fixture
def read(machine, monkeypatch):
    """The new turns, as a Stop takes them."""
    monkeypatch.setenv("MEMSYS_HOME", str(machine.home))

    def new_turns():
        with Transcript(machine.transcript, machine.event("Stop"), Exclusions({})) as transcript:
            turns = transcript.read(machine.transcript.stat().st_size)
            transcript.advance()
        return [turn["text"] for turn in turns]

    return new_turns


def text(words):
    return {"type": "text", "text": words}


def test_only_what_was_said_is_sent(machine, recorder):
    line = machine.line
    machine.write(
        line("Use port 80. <system-reminder>be nice</system-reminder>", uuid="u1", timestamp=NOON),
        line([{"type": "thinking", "thinking": "hm"}, text("Agreed."), 7], "assistant"),
        line([{"type": "tool_use", "name": "Bash", "input": {"text": "ls"}}], "assistant"),
        line([{"type": "tool_result", "content": "output"}, text("Tool loaded.")]),
        line([text('<memsys-memory kind="x">\n- old fact\n</memsys-memory>'), text("And TLS.")]),
        line("<command-name>/clear</command-name>\n<command-args></command-args>"),
        line("<local-command-stdout>ok</local-command-stdout>"),
        line("<task-notification>done</task-notification>"),
        line("a report", origin={"kind": "task-notification"}),
        line("[Request interrupted by user]"),
        *[line("no", **{flag: True}) for flag in ("isMeta", "isSidechain", "isCompactSummary")],
        line("injected", type="attachment"),
        'not JSON "user"\n["user"]\n{"type": "user", "message": 3}\n\n',
        line(None),
        line("What is a <system-reminder>? API_KEY=k9f8a7s6d5", timestamp="soon", uuid=None),
    )
    machine.fire("Stop")
    assert recorder.turns() == [
        "Use port 80.",
        "Agreed.",
        "And TLS.",
        "What is a <system-reminder>? API_KEY=[REDACTED:credential]",
    ]
    first = {"id": "u1", "role": "user", "text": "Use port 80.", "at": 1785585600.0}
    assert recorder.events[0]["turns"][0] == first


def test_200_stops_send_each_line_once(machine, recorder):
    said = [f"turn {number}" for number in range(200)]
    for words in said:
        machine.write(machine.line(words))
        machine.fire("Stop")
    assert recorder.turns() == said and len(recorder.events) == 200


def test_a_long_backlog_goes_ahead_of_its_event_and_not_through_the_spool(machine, recorder):
    recorder.stop()
    said = [f"turn {number}" for number in range(MOST_TURNS * 2 + 1)]
    machine.write(*map(machine.line, said))
    machine.fire("Stop")
    machine.write(machine.line("later"))
    machine.fire("SessionEnd")
    assert "turn 0" not in machine.stored()
    recorder.start()
    machine.drain()
    assert recorder.turns() == [*said, "later"]
    assert recorder.names() == ["Transcript"] * 3 + ["Stop", "Transcript", "SessionEnd"]


def test_500_megabytes_in_one_line_are_passed_in_little_memory(machine, read):
    machine.write(machine.line("before"), '{"type": "user", "message": "')
    with machine.transcript.open("ab") as file:
        file.truncate(500_000_000)
    machine.write('"}\n', machine.line("after"))
    tracemalloc.start()
    turns = read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert turns == ["before", "after"] and peak < 8 * LONGEST_LINE
    machine.write(machine.line("new"))
    assert read() == ["new"]
    machine.transcript.unlink()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(st.integers(0, 700), max_size=6), st.sampled_from(["\n", "\r\n"]))
def test_lines_written_in_any_pieces_are_read_once(machine, read, cuts, ending):
    machine.transcript.write_bytes(b"")
    assert read() == []
    said = ["one", "två", "三"]
    data = ("\ufeff" + "".join(map(machine.line, said)).replace("\n", ending)).encode()
    turns, edges = [], [0, *sorted(cuts), 10_000]
    for start, end in zip(edges, edges[1:], strict=False):
        with machine.transcript.open("ab") as file:
            file.write(data[start:end])
        turns += read()
    assert turns == said


@pytest.mark.parametrize("new", [["short"], ["a", "longer", "file"]])
def test_a_truncated_or_replaced_file_is_read_from_its_start(machine, read, new):
    machine.write(machine.line("old one"), machine.line("old two"))
    assert len(read()) == 2
    machine.transcript.write_text("".join(map(machine.line, new)))
    assert read() == new


def test_lines_that_could_not_be_kept_come_with_the_next_stop(machine, recorder):
    recorder.stop()
    (machine.home / "spool").touch()
    machine.write(machine.line("not lost"))
    assert machine.fire("Stop") == machine.fire("PreCompact") == {}
    (machine.home / "spool").unlink()
    recorder.start()
    machine.fire("Stop")
    assert recorder.turns() == ["not lost"]
