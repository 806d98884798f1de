import pytest

from memsys.observer.extraction import extract
from memsys.observer.turns import parse


def found(text, speaker="user"):
    return extract(parse(text, speaker, lambda _: False), speaker)


@pytest.mark.parametrize("speaker", ["user", "assistant"])
@pytest.mark.parametrize(
    ("text", "category"),
    [
        ("Decision: invoices are immutable.", "decision"),
        ("We decided to use RabbitMQ for orders, because it has delayed retries.", "decision"),
        ("We decided against sharding the ledger.", "decision"),
        ("Let's go with Meilisearch.", "decision"),
        ("For the search index, let's go with Meilisearch.", "decision"),
        ("We'll use httpx instead of requests because it is async.", "decision"),
        ("I chose bcrypt for the password hashes.", "decision"),
        ("Switching to esbuild for the bundles.", "decision"),
        ("The old driver leaks sockets, so we're switching to asyncpg.", "decision"),
        ("Let's go with Meilisearch. It tolerates typos.", "decision"),
        ("Decision: drop MongoDB. Its licence changed.", "decision"),
        ("TODO: paginate the audit export.", "issue"),
        ("We still need to migrate the old avatars.", "issue"),
        ("To rebuild the index, run `make reindex`.", "procedure"),
        ("To publish the docs:\n1. Build the site.\n2. Upload it to the bucket.", "procedure"),
        ("To publish the docs:\n```\nmake site upload\n```", "procedure"),
    ],
)
def test_a_lasting_statement_is_kept_whole_with_its_reason(text, category, speaker):
    (finding,) = found(f"Good.\n\n{text}\n\nIs the build green?", speaker)
    assert (finding.category, finding.statement, finding.quote) == (category, text, text)


@pytest.mark.parametrize("cue", ["Remember that", "Note that", "For the record,", "Oh, and FYI"])
def test_a_fact_loses_its_cue_and_keeps_its_quote(cue):
    (finding,) = found(text := f"{cue} the gateway drops idle sockets after 60 s.")
    assert finding.statement == "The gateway drops idle sockets after 60 s."
    assert (finding.category, finding.quote) == ("fact", text)


def test_a_request_after_a_decision_is_not_its_reason():
    (finding,) = found("Let's go with Meilisearch. Add it to the compose file, it needs a volume.")
    assert finding.statement == "Let's go with Meilisearch."


def test_each_entry_of_a_list_says_what_it_is():
    reply = "## Open issues\n\n- CSV export ignores the filter\n- dark mode flickers on load"
    assert [each.statement for each in found(reply, "assistant")] == [
        "Open issue: CSV export ignores the filter",
        "Open issue: dark mode flickers on load",
    ]


@pytest.mark.parametrize(
    ("text", "category"),
    [
        ("I prefer named exports.", "preference"),
        ("Always run the linter before a commit.", "preference"),
        ("From now on, wrap lines at 100 columns.", "preference"),
        ("No, never edit the vendored files.", "correction"),
        ("Stop using wildcard imports.", "correction"),
        ("No, don't use pip. We use conda.", "correction"),
    ],
)
def test_preferences_and_corrections_are_the_users_own_words_only(text, category):
    assert [each.category for each in found(text)] == [category]
    assert found(text, "assistant") == []
    for pasted in (
        f"> {text}",
        f'Look at "{text}" in there.',
        f"```\n{text}\n```",
        f'"""\n{text}\n"""',
        f"<doc>\n{text}\n</doc>",
        f"    {text}",
        f"The contributing guide says: {text}",
        f"Here's the message from Dana:\n\nHello.\n\n{text}",
        f"{text}\n\nThat's what the bot wrote. Is it right?",
        "What is this?\n\n" + "Some page's long paragraph. " * 100 + f"\n\n{text}\n\nWeird.",
    ):
        assert found(pasted) == [], pasted


def test_the_users_words_after_a_marked_paste_count():
    text = "Here is the log:\n```\nboom\n```\nNever retry a failed payment."
    assert [each.statement for each in found(text)] == ["Never retry a failed payment."]


@pytest.mark.parametrize("speaker", ["user", "assistant"])
@pytest.mark.parametrize(
    "text",
    [
        "Have we decided on Redis for the cache?",
        "We decided on Redis for the cache, right?",
        "If it gets slow, we'll use Redis instead of Postgres.",
        "Maybe let's go with Redis.",
        "Let's go with Redis or Memcached.",
        "The options are:\n- Switching to Redis for the cache\n- Sticking with Postgres",
        "We haven't decided on Redis.",
        "We never decided on Redis.",
        "Let's go with the second one.",
        "Remember that it is too slow there.",
        "Switching to the release branch.",
        "The changelog says they decided on Redis.",
        "The README states the following. We decided on Redis for the cache.",
        "`Decision: use Redis` is the format of the heading.",
        "Don't use Redis for this task.",
        "I love hiking in the hills.",
    ],
)
def test_what_is_not_asserted_or_cannot_stand_alone_gives_nothing(text, speaker):
    assert found(text, speaker) == []
