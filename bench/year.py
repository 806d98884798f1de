"""Lives one year twice, with every scheduled workflow run each week and with none, and compares."""

import argparse
import asyncio
import pickle
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import asyncpg
import numpy as np

from bench.year_story import WEEKS, story
from memsys.embedding.providers import make_embedder
from memsys.engine import Engine
from memsys.model.access import ADMIN, Context
from memsys.model.requests import Listing, NewMemory, Recall
from memsys.settings import Settings
from memsys.storage.database import Database
from memsys.storage.embedded import EmbeddedPostgres
from memsys.workflow_list import workflows
from memsys_workflows.runner import run_here
from tests.support.clock import SettableClock

CONTEXT = Context(ADMIN, "year")
BATCH = 100
MIN_CURRENT_FIRST = 0.95
MAX_HOT_GROWTH = 1.25
"""From the year's second quarter to its last, in which the store more than doubles."""


class RememberingEmbedder:
    """The default model. Both years, and later runs, share its vectors."""

    def __init__(self, real, known):
        self._real, self._known = real, known
        self.model, self.recipe, self.is_hosted = real.model, real.recipe, False

    async def embed(self, texts, purpose):
        if new := [text for text in texts if text not in self._known]:
            self._known.update(zip(new, await self._real.embed(new, purpose), strict=True))
        return np.stack([self._known[text] for text in texts])

    async def prepare(self):
        pass

    close = prepare


class Year:
    def __init__(self, engine, clock, told, is_maintained):
        self.engine, self.clock, self.told = engine, clock, told
        self.scheduled = [w.name for w in workflows().values() if w.schedule and is_maintained]
        self.ids, self.week_ends, self.hot = {}, [], []
        self.counts, self.seconds = defaultdict(Counter), Counter()

    async def live(self):
        for week in range(WEEKS):
            await self._store([note for note in self.told.notes if note.week == week])
            self.clock.advance(days=3)
            await self._use(week)
            self.clock.advance(days=3)
            for name in self.scheduled:
                started = time.perf_counter()
                record = await run_here(self.engine, name, cause="schedule")
                assert record.status == "succeeded", f"{name}: {record.error}"
                self.counts[name].update(record.counts)
                self.seconds[name] += time.perf_counter() - started
            self.week_ends.append(self.clock())
            self.clock.advance(days=1)
            self.hot.append(await self._count("tier = 'hot' AND valid_to IS NULL"))
            print(f"week {week + 1}: {await self._count('true')} memories, {self.hot[-1]} hot")

    async def _store(self, notes):
        for start in range(0, len(notes), BATCH):
            batch = notes[start : start + BATCH]
            new = [NewMemory(**note.fields) for note in batch]
            stored = await self.engine.storer.store_all(CONTEXT, new)
            self.ids |= {note: reply.id for note, reply in zip(batch, stored, strict=True)}
        while (await self.engine.health.status()).pending:
            await asyncio.sleep(0.2)
        await self.engine.indexer.index.hnsw.build_missing(self.engine.models.serving.space)

    async def _use(self, week):
        """An agent recalls, in a session of its own, and says which result helped."""
        traces = self.engine.traces
        for query, wanted in self.told.recalls[week]:
            recalled = await self.engine.searcher.recall(CONTEXT, Recall(query=query))
            trace_id = traces.note(CONTEXT, query, recalled).trace_id
            await traces.attribute(CONTEXT, trace_id, f"week-{week}")
            if self.ids[wanted] in [hit.id for hit in recalled.results]:
                await traces.give_feedback(CONTEXT, trace_id, [self.ids[wanted]], [])
        await self.engine.usage.flush()

    async def _count(self, condition):
        query = f"""SELECT count(*) FROM memories
            WHERE project_id = (SELECT id FROM projects WHERE name = $1) AND {condition}"""
        return (await self.engine.database.fetch(query, CONTEXT.project))[0][0]

    async def ask(self, query, **filters):
        request = Recall(query=query, track_use=False, **filters)
        recalled = await self.engine.searcher.recall(CONTEXT, request)
        assert not recalled.degraded, recalled.degraded
        return [hit.id for hit in recalled.results]

    async def missing(self):
        """Those that a plain listing lacks, although they have no TTL and no newer value."""
        listed, cursor = set(), None
        while True:
            page = await self.engine.reader.page(CONTEXT, Listing(limit=200, cursor=cursor), 100)
            listed |= {memory.id for memory in page.results}
            if not (cursor := page.next_cursor):
                break
        outdated = {note for fact in self.told.facts for note in fact.values[:-1]}
        outdated |= self.told.replaced
        return [
            note.fields["content"]
            for note in self.told.notes
            if not ("ttl_seconds" in note.fields or note in outdated or self.ids[note] in listed)
        ]

    async def changed_facts(self):
        """By form: whether the current value leads, and whether `as_of` gives each old one."""
        now, then = defaultdict(list), []
        for fact in (fact for fact in self.told.facts if len(fact.values) > 1):
            ids = [self.ids[note] for note in fact.values]
            leads = _first_of(ids, await self.ask(fact.question)) == ids[-1]
            now[fact.form].append(leads)
            for note in fact.values[:-1]:
                found = await self.ask(fact.question, as_of=self.week_ends[note.week])
                then.append(_first_of(ids, found) == self.ids[note])
        return now, then

    async def examine(self):
        now, then = await self.changed_facts()
        missing = await self.missing()
        for content in missing[:20]:
            print(f"missing: {content}")
        figures = {
            "memories": await self._count("true"),
            "missing": len(missing),
            "current value first": np.mean(sum(now.values(), [])),
            **{f"  {form} ({len(now[form])})": np.mean(now[form]) for form in sorted(now)},
            "as_of gives the old value": np.mean(then),
            "most hot, second quarter": max(self.hot[13:26]),
            "most hot, last quarter": max(self.hot[39:]),
            "proposals waiting": await self.engine.proposals.pending(CONTEXT),
        }
        found = {
            name: [
                bool({self.ids[n] for n in right} & {*await self.ask(query)})
                for query, right in exam
            ]
            for name, exam in self.told.exams.items()
        }
        figures["recall@10"] = np.mean(sum(found.values(), []))
        return figures | {f"  {name} ({len(each)})": np.mean(each) for name, each in found.items()}


def _first_of(ids, found):
    return next((id for id in found if id in ids), None)


async def one_year(postgres, embedder, told, is_maintained):
    name = "maintained" if is_maintained else "neglected"
    admin = await asyncpg.connect(postgres.url())
    await admin.execute(f"CREATE DATABASE {name}")
    await admin.close()
    url, clock = postgres.url(name), SettableClock()
    clock.ahead = -timedelta(weeks=WEEKS)
    async with Engine(Database(url), embedder, clock=clock) as engine:
        year = Year(engine, clock, told, is_maintained)
        await year.live()
        for workflow, counts in year.counts.items():
            print(f"{workflow}: {year.seconds[workflow]:.0f} s in all, {dict(counts)}")
        figures = await year.examine()
    print(name, {name.strip(): round(float(value), 4) for name, value in figures.items()})
    return figures


def missed_targets(kept, neglected):
    hot = kept["most hot, last quarter"] / kept["most hot, second quarter"]
    targets = {
        "nothing is missing": kept["missing"] == 0,
        "the current value is first": kept["current value first"] >= MIN_CURRENT_FIRST,
        "as_of gives the old value": kept["as_of gives the old value"] >= MIN_CURRENT_FIRST,
        "the hot tier is bounded": hot <= MAX_HOT_GROWTH,
        "recall is no lower": kept["recall@10"] >= neglected["recall@10"],
    }
    return [target for target, is_met in targets.items() if not is_met]


async def compare(postgres, told, vectors):
    real = make_embedder(Settings(model_dir=Settings.from_environment().model_dir))
    await real.prepare()
    embedder = RememberingEmbedder(real, vectors)
    kept, neglected = [await one_year(postgres, embedder, told, each) for each in (True, False)]
    print(f"\n{'':30}{'maintained':>12}{'neglected':>12}")
    for name, value in kept.items():
        form = ">12" if isinstance(value, int) else ">12.3f"
        print(f"{name:30}{value:{form}}{neglected[name]:{form}}")
    return missed_targets(kept, neglected)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=20_000)
    parser.add_argument("--questions", type=int, default=300, help="of each sort")
    options = parser.parse_args()
    told, cache = story(options.memories, options.questions), Settings.from_environment().model_dir
    with (
        tempfile.TemporaryDirectory() as folder,
        EmbeddedPostgres(Path(folder), disposable=True) as postgres,
        _kept_vectors(cache.with_name("year-vectors.pickle")) as vectors,
    ):
        missed = asyncio.run(compare(postgres, told, vectors))
    raise SystemExit(f"missed: {'; '.join(missed)}" if missed else 0)


@contextmanager
def _kept_vectors(file):
    vectors = pickle.loads(file.read_bytes()) if file.exists() else {}
    try:
        yield vectors
    finally:
        file.write_bytes(pickle.dumps(vectors))


if __name__ == "__main__":
    main()
