import json
from datetime import UTC, datetime

import pytest

from memsys.activity.events import Event
from memsys.observer.chat_model import ChatError
from memsys.observer.questioning import CHARACTERS_PER_QUESTION, candidates, questions
from memsys.observer.reading import Background

GATEWAY = "Our gateway at infra/edge.conf forwards port 8443 to 9000 through nginx."
REPLICA = "Reports must not query the primary database."
CLAIM = "Exports belong in the archive bucket."


def asked(prompt=f"{GATEWAY} {REPLICA}", reply=CLAIM, output=None):
    at = datetime.now(UTC)
    said = [Event(id="p", kind="prompt", at=at, text=prompt)]
    said.append(Event(id="r", kind="reply", at=at, text=reply))
    call = Event(id="c", kind="tool_call", at=at, name="Bash", output=output)
    messages = Background([], [], [], [said[0], call]).read(said)
    return questions([each for message in messages for each in candidates(message)])


def answer(quote, statement=None, speaker="user", kind="fact"):
    item = {"quote": quote, "statement": statement or quote, "speaker": speaker, "kind": kind}
    return json.dumps({"items": [item]})


def accepted(*item, output=None, **fields):
    (question,) = asked(output=output)
    return [finding.statement for _, finding in question.check(answer(*item, **fields))]


@pytest.mark.parametrize(
    ("quote", "statement"),
    [
        (GATEWAY, GATEWAY),
        (GATEWAY, "The gateway forwards port 8443 to 9000."),
        (REPLICA, "Reports never query the primary database."),
    ],
)
def test_a_faithful_statement_is_accepted(quote, statement):
    assert accepted(quote, statement) == [statement]


@pytest.mark.parametrize(
    ("quote", "statement"),
    [
        (GATEWAY, "The gateway forwards port 8444 to 9000."),
        (GATEWAY, "The gateway forwards port 9000 to 8443."),
        (GATEWAY, "The gateway forwards three ports."),
        (GATEWAY, "The gateway forwards port 8443 through haproxy."),
        (GATEWAY, "Dana's gateway forwards port 8443."),
        (GATEWAY, "The gateway is at edge/infra.conf."),
        (GATEWAY, "The gateway does not forward port 8443."),
        (GATEWAY, "The gateway forwards only port 8443."),
        (GATEWAY, "Gateway."),
        (REPLICA, "Reports query the primary database."),
        ("query the primary database", "Query the primary database."),
    ],
)
def test_a_statement_that_says_something_else_is_dropped(quote, statement):
    assert accepted(quote, statement) == []


def test_an_item_needs_the_right_speaker_and_their_own_words():
    assert accepted(CLAIM, speaker="assistant", kind="decision") == [CLAIM]
    assert accepted(CLAIM, speaker="user", kind="decision") == []
    assert accepted(CLAIM, speaker="assistant", kind="preference") == []
    assert accepted(CLAIM, speaker="assistant", kind="decision", output=CLAIM) == []


def test_a_request_is_no_decision():
    (question,) = asked(request := "Rename getUser to fetchUser.")
    assert question.check(answer(request, kind="decision")) == []


@pytest.mark.parametrize(
    "text", ["", "Sure!", '{"items": [{"quote"', "[]", answer(CLAIM, kind="x"), answer("We use Go")]
)
def test_nonsense_is_an_error(text):
    with pytest.raises(ChatError):
        asked()[0].check(text)


def test_the_model_is_not_asked_about_what_cannot_count_or_is_already_extracted():
    prompt = f"We decided on Valkey for sessions. Is the build green?\n\n> {GATEWAY}"
    assert asked(prompt, "Let me check the build. Maybe the runner is offline.") == []


def test_a_long_message_is_asked_about_in_parts():
    said = [f"Berth {number} takes ships of deep draught." for number in range(300)]
    parts = asked("ok", " ".join(said))
    assert [each.text for part in parts for each in part.candidates] == said
    assert max(len(part.text) for part in parts) < 1.5 * CHARACTERS_PER_QUESTION
