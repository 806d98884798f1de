import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsys.observer.echoes import Known
from memsys.observer.extraction import extract
from memsys.observer.layout import sentences
from memsys.observer.turns import LONGEST_TURN, parse, turn_text


def kept(text, speaker="user", known=()):
    return turn_text(parse(text, speaker, Known(known).has), speaker)


@pytest.mark.parametrize(
    "text",
    [
        "ok",
        "Thanks, that's great!",
        "Good morning! How was your weekend?",
        "yes please, go ahead",
        "👍",
        "/memsys:memory-search ports",
        "<command-name>/clear</command-name>\n<command-args>the cache</command-args>",
        "<local-command-stdout>Set model to opus</local-command-stdout>",
        "<system-reminder>\nThe todo list is empty.\n</system-reminder>",
        "<system-reminder>\nThe todo list was cut off befo",
        "<task-notification><result>The cache is in Redis</result></task-notification>",
        "[Request interrupted by user for tool use]",
        "This session is being continued from a previous conversation. The cache is in Redis.",
    ],
)
def test_small_talk_and_the_clients_own_text_are_no_turn(text):
    assert kept(text) == ""


@pytest.mark.parametrize(
    "text",
    [
        "Let me read the file.",
        "Perfect! Now I'll run the test suite.",
        "I'll update the parser's configuration:",
        "Checking the deployment logs.",
        "You're welcome! Let me know if you need anything else.",
        "No response requested.",
        "API Error: 529 Overloaded",
    ],
)
def test_narration_is_no_turn(text):
    assert kept(text, "assistant") == ""


@pytest.mark.parametrize(
    ("text", "speaker"),
    [
        ("Postgres", "user"),
        ("thanks, and the port is 5433", "user"),
        ("/tmp is mounted noexec on the build box", "user"),
        ("API Error 529 comes whenever a batch exceeds 64", "user"),
        ("Let me note that the cache lasts 90 seconds.", "assistant"),
        ("/etc/hosts has a stale entry", "user"),
        ("What does a <system-reminder> tag do in the transcript?", "user"),
        ("缓存服务器的端口是多少", "user"),
        ("Let me explain: the cache is flushed on every deploy.", "assistant"),
        ("Running the migration twice corrupts the ledger table.", "assistant"),
        ("The fix:\n\n```py\nif x:\n\n    return\n```", "assistant"),
    ],
)
def test_substance_is_kept_as_it_was_said(text, speaker):
    assert kept(text, speaker) == text


def test_what_surrounds_the_substance_is_left_out():
    text = "\ufeff<system-reminder>Be brief.</system-reminder>The queue is full.\r\nWhy?\r\n"
    assert kept(text) == "The queue is full.\nWhy?"
    reply = "Let me check. The queue holds 500 jobs.\n\nLet me know if you need more."
    assert kept(reply, "assistant") == "The queue holds 500 jobs."


@pytest.mark.parametrize("fence", ["", "```\n"])
def test_a_long_log_keeps_its_ends_its_error_and_the_words_around_it(fence):
    lines = [f"2025-03-01 12:00:00 INFO request {n} served" for n in range(1000)]
    lines[500] = "2025-03-01 12:00:00 ERROR disk quota exceeded"
    log = "\n".join(lines)
    text = kept(f"It died again.\n{fence}{log}\n{fence}The volume is called ledger-data.")
    assert len(text) < 1500
    for part in ("It died", "request 0 ", "disk quota", "request 999", "called ledger-data."):
        assert part in text


@pytest.mark.parametrize("filler", ["The pilot wrote a line. ", "x", "a\n", '"', ". ", "<doc>\n"])
def test_a_megabyte_of_anything_keeps_the_fact_at_its_end(filler):
    text = kept(filler * (1_000_000 // len(filler)) + " The code word is heliotrope.")
    assert len(text) <= LONGEST_TURN and text.endswith("The code word is heliotrope.")


PORT = "The staging database listens on port 5433"
PNPM = "We decided to use pnpm for the frontend packages because installs are faster"


@pytest.mark.parametrize(
    ("known", "sentence"),
    [
        (PORT, "The staging database listens on port 5433."),
        (PORT, "As I recall, the staging database runs on port **5433**."),
        (PORT, "According to memory 1a2b3c4d (3 days ago), staging's database uses port 5433."),
        (PORT, "- Port 5433 is where the staging database listens."),
        (PNPM, "We chose pnpm for the frontend packages."),
        ("Never force-push to main", "Remember that we don't force-push to main."),
        (f"{PNPM}. " * 6 + f"{PORT}.", "The staging database is on port 5433."),
    ],
)
def test_a_repeated_memory_is_left_out(known, sentence):
    news = "The importer skips blank rows."
    assert kept(f"{sentence}\n{news}", "assistant", [known]) == news


@pytest.mark.parametrize(
    ("known", "sentence"),
    [
        (PORT, "The staging database listens on port 5434."),
        (PORT, "The production database listens on port 5433."),
        (PORT, "The staging database no longer listens on port 5433."),
        (PORT, "The staging database listens on port 5433, which the firewall blocks for guests."),
        (PNPM, "We decided to use yarn for the frontend packages because installs are faster."),
        (PNPM, "We decided not to use pnpm for the frontend packages."),
        ("We chose Postgres over MySQL for billing", "We went with MySQL for billing."),
        ("Backups run before the import", "Backups run after the import."),
        ("The cache is on in staging", "The cache is off in staging."),
        ("The API is on 8080 and the worker on 9090", "The API is on 9090."),
        ("The timeout is 30 seconds", "The timeout is 30 minutes."),
    ],
)
def test_a_changed_value_is_new(known, sentence):
    assert kept(sentence, "assistant", [known]) == sentence


PIECES = st.sampled_from(
    [*" \n\t.:!?`\"'>-*<,", "\n\n", "```", "1. ", "Decision: ", "we decided on ", "Always use "]
    + ["Redis", "for caching", "To deploy", "TODO:", "Note that ", "no, ", "ok ", "says", "é\0"]
)


@given(st.lists(PIECES).map("".join) | st.text(), st.sampled_from(["user", "assistant"]))
def test_any_text_is_read_and_every_quote_is_in_it(text, speaker):
    assert "".join(sentence.text for sentence in sentences(text)) == text
    message = parse(text, speaker, lambda _: False)
    assert "\0" not in turn_text(message, speaker)
    for finding in extract(message, speaker):
        assert "".join(finding.quote.split()) in "".join(text.replace("\0", "\ufffd").split())
        assert finding.statement.strip()
