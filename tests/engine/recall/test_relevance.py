"""What is worth showing unasked."""

import asyncio

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsys.embedding.embedder import EmbedderError, normalised
from memsys.engine import Engine
from memsys.model.access import ADMIN, Context
from memsys.recall.gist import MAX_CHARACTERS, gist
from memsys.storage.database import Database
from tests.support.engines import store, store_all

ROUNDING = "Invoices are rounded half up to whole cents"
HOLIDAYS = "Nobody deploys to production on the day before a public holiday"
POOL = "ERR_POOL_7731 in src/storage/pool.py means that the replica has no free connections"
TESTS = "Run the tests with make check, which starts the database first"
GIT = "Use git rebase to bring a branch up to date, and read git status before you commit"
NOTES = [ROUNDING, HOLIDAYS, POOL, TESTS, GIT]
UNRELATED = ["add a dark mode", "write a sudoku solver in rust", "plan my summer trip to Norway"]
FRAMES = "".join(f'  File "/app/jobs/step{n}.py", line {n}, in go\n    go()\n' for n in range(200))
SAID = {"kind": "conversation", "source": "conversation:user"}


async def shown(engine, context, text, **options):
    return [hit.content for hit in await engine.relevance.find(context, text, **options)]


@pytest.fixture(scope="module")
async def noted(engine):
    context = Context(ADMIN, "relevance-notes")
    await store_all(engine, context, NOTES)
    return context


@pytest.mark.parametrize(
    ("prompt", "memory"),
    [
        ("fix the invoice rounding", ROUNDING),
        ("how do we treat fractions of a penny when billing?", ROUNDING),
        ("how do I run the tests?", TESTS),
        ("what now?? ERR_POOL_7731", POOL),
        (f"look:\n{FRAMES}\x1b[31mPoolError: ERR_POOL_7731\x1b[0m\x00\ud800\nbye", POOL),
    ],
    ids=["words", "paraphrase", "common words", "identifier", "pasted"],
)
async def test_a_related_prompt_gets_its_memory_alone(engine, noted, prompt, memory):
    assert await shown(engine, noted, prompt) == [memory]


@pytest.mark.parametrize("prompt", [*UNRELATED, "run the tests again", "commit it", "", "?!", "y"])
async def test_an_unrelated_prompt_or_a_follow_up_gets_nothing(engine, noted, prompt):
    assert await shown(engine, noted, prompt) == []


async def test_a_question_about_our_way_is_no_follow_up(engine, noted):
    assert await shown(engine, noted, "how should we run the tests for this?") == [TESTS]
    assert await shown(engine, noted, "run the tests for this") == []


async def test_a_follow_up_needs_no_database(noted):
    unopened = Engine(Database("postgresql:///nowhere"), None)
    assert await shown(unopened, noted, "yes, go on") == []


@pytest.mark.parametrize(
    ("words", "memories"),
    [
        ("ERR_POOL_7731", [POOL]),
        ("lib/pool.py", [POOL]),
        ("invoice rounded", [ROUNDING]),
        ("src/storage/cache.py", []),
        ("invoice template footer", []),
        ("billing fractions", []),
        ("git status", []),
        ("ls", []),
    ],
)
async def test_a_search_needs_a_rare_term(engine, noted, words, memories):
    assert await shown(engine, noted, words, as_search=True) == memories


async def test_other_projects_stay_out_and_no_use_is_counted(engine, noted, context):
    assert await shown(engine, context, "fix the invoice rounding") == []
    (hit,) = await engine.relevance.find(noted, "fix the invoice rounding")
    await engine.usage.flush()
    assert (await engine.reader.get(noted, hit.id)).use_count == 0


async def test_a_restricted_memory_is_never_shown(engine, context):
    await store(engine, context, ROUNDING, sensitivity="restricted")
    await store(engine, context, POOL, sensitivity="sensitive")
    assert await shown(engine, context, ROUNDING) == []
    assert await shown(engine, context, POOL) == [POOL]


@pytest.mark.parametrize("hidden", [{}, {"sensitivity": "restricted"}, {"kind": "decision"}])
async def test_a_changed_fact_is_not_shown_even_if_the_new_one_cannot_be(engine, context, hidden):
    old, new = "The gateway listens on port 8080", "The gateway listens on port 9090"
    await store(engine, context, old, kind="fact")
    await store(engine, context, new, **{"kind": "fact"} | hidden)
    found = await shown(engine, context, "is the gateway on port 8080?", kinds=["fact"])
    assert found == ([] if hidden else [new])


async def test_a_guess_at_a_changed_name_does_not_hide_the_better_fit(engine, context):
    billing, shipping = (f"We decided to use integer cents in {p}" for p in ("billing", "shipping"))
    await store(engine, context, billing)
    assert (await store(engine, context, shipping)).conflicts
    assert billing in await shown(engine, context, "do we use integer cents in billing?")
    assert await shown(engine, context, "do we use integer cents in shipping?") == [shipping]


async def test_a_turn_gives_way_to_the_memory_distilled_from_it(engine, context):
    turn = f"I spoke to the auditors about the ledger. {ROUNDING}, they said."
    await store(engine, context, turn, **SAID)
    prompt = "what did the auditors say about rounding invoices in the ledger?"
    assert await shown(engine, context, prompt) == [turn]
    await store(engine, context, ROUNDING, kind="decision")
    assert await shown(engine, context, prompt) == [ROUNDING]


@pytest.mark.parametrize(
    ("turn", "source", "tells"),
    [
        ("How are invoices rounded in the ledger?", "user", False),
        ("Please fix the rounding of invoices. Then update the ledger.", "user", False),
        ("invoice rounding", "user", False),
        ("Can you remember that invoices are rounded down?", "user", True),
        ("Check the rounding of invoices with make audit.", "assistant", True),
    ],
)
async def test_an_earlier_request_tells_nothing(engine, context, turn, source, tells):
    await store(engine, context, turn, kind="conversation", source=f"conversation:{source}")
    assert await shown(engine, context, "fix the invoice rounding") == [turn] * tells


async def test_only_those_near_the_best_that_is_not_skipped_are_shown(engine, context):
    best, lesser = "Swiss invoices are rounded to five centimes", ROUNDING
    await store_all(engine, context, [best, lesser])
    prompt = "are Swiss invoices rounded to five centimes?"
    assert await shown(engine, context, prompt) == [best]
    assert await shown(engine, context, prompt, skip=lambda hit: hit.content == best) == [lesser]
    assert len(await shown(engine, context, "how are invoices rounded?")) == 2
    assert len(await shown(engine, context, "how are invoices rounded?", limit=1)) == 1


async def test_a_long_memory_is_shown_by_its_matching_passage(engine, context):
    chatter = " ".join(f"On day {day} we walked along the river." for day in range(60))
    await store(engine, context, f"{chatter}\n\n{POOL}")
    (hit,) = await engine.relevance.find(context, "I get ERR_POOL_7731")
    assert hit.truncated and POOL in hit.content


class Crowded:
    """The real model with a constant added, so that even unrelated texts have a cosine of 0.8."""

    def __init__(self, real):
        self.real, self.model, self.recipe, self.is_hosted = real, "crowded", real.recipe, False
        self.is_down = False

    async def embed(self, texts, purpose):
        if self.is_down:
            raise EmbedderError("down")
        vectors = await self.real.embed(texts, purpose)
        return normalised(np.pad(vectors, ((0, 0), (0, 1)), constant_values=2))

    async def prepare(self):
        pass

    close = prepare


async def test_a_model_with_high_cosines_and_then_none(engine, new_database, context):
    model = Crowded(engine.models.serving.embedder.inner)
    async with Engine(Database(await new_database()), model) as other, asyncio.timeout(120):
        while other.models.serving.fault:
            await asyncio.sleep(0.05)
        await store_all(other, context, NOTES)
        paraphrase = "how do we treat fractions of a penny when billing"
        assert await shown(other, context, paraphrase) == [ROUNDING]
        assert [await shown(other, context, prompt) for prompt in UNRELATED] == [[], [], []]
        model.is_down = True
        assert await shown(other, context, "fix the invoice rounding") == [ROUNDING]
        assert await shown(other, context, "invocie totals rounded in exports") == [ROUNDING]
        assert await shown(other, context, "totals rounded in exports") == []
        assert await shown(other, context, f"{paraphrase}?") == []
        assert await shown(other, context, "draw a holiday postcard") == []


@given(st.lists(st.sampled_from(["Error: no room left", "why?", "\n", "  ", ". ", "é" * 170])))
def test_the_gist_is_short_and_never_empty(parts):
    text = "".join(["start", *parts])
    assert 0 < len(gist(text)) <= MAX_CHARACTERS
