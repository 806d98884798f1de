"""How often a related prompt gets its memory, and how often an unrelated one gets anything.

The embedder is the one that the MEMSYS_ variables name.
"""

import argparse
import asyncio
import os
import random
import re
import statistics
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, asynccontextmanager
from itertools import product
from pathlib import Path

from bench import labelled
from memsys.embedding.providers import make_embedder
from memsys.engine import Engine
from memsys.model.access import ADMIN, Context
from memsys.model.requests import NewMemory
from memsys.settings import Settings
from memsys.storage.database import Database
from memsys.storage.embedded import EmbeddedPostgres
from tests.support.conversation import Conversation
from tests.support.server import Server

MEMORIES = {memory["id"]: memory for memory in labelled.memories()}
REPLACED = {memory.get("replaces") for memory in MEMORIES.values()}
MIN_FOUND, MAX_UNWANTED = 0.85, 0.05
UNRELATED_PER_SMALL_PROJECT = 25
UNRELATED_GROUPS = ("follow-up", "generic", "near miss", "other technology")
BATCH = 100
SHOWN_ID = re.compile(r"^- \[\w+ ([0-9a-f-]{36}),", re.MULTILINE)


def trials(half, size):
    """Projects as (name, memories, prompts). Small ones are samples around a few right answers."""
    prompts, chance = labelled.prompts(half), random.Random(size)
    if size >= len(MEMORIES):
        yield f"all-{size}", [*MEMORIES.values(), *look_alikes(size - len(MEMORIES))], prompts
        return
    related = [prompt for prompt in prompts if prompt["memories"]]
    unrelated = [prompt for prompt in prompts if not prompt["memories"]]
    step = max(size // 3, 1)
    for start in range(0, len(related), step):
        asked = related[start : start + step]
        ids = [prompt["memories"][0] for prompt in asked] + chance.sample(list(MEMORIES), size)
        kept = set(list(dict.fromkeys(ids))[:size])
        asked += chance.sample(unrelated, UNRELATED_PER_SMALL_PROJECT)
        yield f"{half}-{size}-{start}", [m for id, m in MEMORIES.items() if id in kept], asked


def look_alikes(count):
    """Routine notes in the project's own words, which differ from each other in little."""
    jobs = "stock import,invoice run,route plan,search reindex,price sync,slot release".split(",")
    ends = "took {} seconds,wrote {} rows,logged {} warnings,was retried after {} ms".split(",")
    chance, places = random.Random(0), ("BER1", "BER2", "HAM1", "MUC1", "WAW1")
    forms = list(product(jobs, places, ends))
    for number in range(count):
        job, place, end = chance.choice(forms)
        content = f"Run {20000 + number} of the {job} for {place} {end}."
        yield {"id": str(number), "kind": "fact", "content": content.format(chance.randrange(999))}


@asynccontextmanager
async def started_engine(url):
    settings = Settings.from_environment()
    if embedder := make_embedder(settings):
        await embedder.prepare()
    async with Engine(Database(url), embedder, settings=settings) as engine:
        yield engine


async def load(engine, project, memories):
    """The label of each stored id. What is there from an earlier run is not stored again."""
    labels = {}
    for start in range(0, len(memories), BATCH):
        batch = memories[start : start + BATCH]
        new = [NewMemory(**labelled.as_stored(m), idempotency_key=m["id"]) for m in batch]
        stored = await engine.storer.store_all(Context(ADMIN, project), new)
        labels |= {str(reply.id): m["id"] for reply, m in zip(stored, batch, strict=True)}
    while engine.models.spaces and await engine.database.fetch("SELECT FROM outbox LIMIT 1"):
        await asyncio.sleep(0.2)
    for space in engine.models.spaces:
        await engine.indexer.index.hnsw.build_missing(space)
    return labels


async def measure(engine, ask, half, size, show_misses):
    counts, times = Counter(), []
    for project, memories, prompts in trials(half, size):
        labels = await load(engine, project, memories)
        for prompt in prompts:
            started = time.perf_counter()
            shown = [labels[id] for id in await ask(project, prompt["prompt"])]
            times.append(time.perf_counter() - started)
            wanted, group = set(prompt["memories"]), prompt["group"]
            is_right = bool(wanted.intersection(shown)) if wanted else not shown
            counts["related" if wanted else "unrelated"] += 1
            counts["found" if wanted else "quiet"] += is_right
            counts["shown"] += len(shown) * bool(wanted)
            counts["stale"] += len(REPLACED.intersection(shown))
            if not (is_right or wanted):
                counts[group] += 1
            if show_misses and not is_right:
                print(f"  {group}: {prompt['prompt'][:90]!r} wants {sorted(wanted)}, got {shown}")
    return counts, times


def report(name, size, counts, seconds):
    """Returns whether it met the target."""
    found = counts["found"] / counts["related"]
    unwanted = 1 - counts["quiet"] / counts["unrelated"]
    groups = {group: counts[group] for group in UNRELATED_GROUPS}
    print(
        f"{name}, {size} memories: {found:.1%} of {counts['related']} related found, "
        f"{unwanted:.1%} of {counts['unrelated']} unrelated got something {groups}; "
        f"{counts['shown'] / counts['related']:.1f} shown per related prompt, "
        f"{counts['stale']} replaced facts shown, median {statistics.median(seconds) * 1e3:.1f} ms",
        flush=True,
    )
    return found >= MIN_FOUND and round(unwanted, 6) <= MAX_UNWANTED


async def run(url, server, options):
    async with started_engine(url) as engine:

        async def ask(project, text):
            if server:
                return SHOWN_ID.findall(Conversation(server.http, project).prompt(text))
            return [
                str(hit.id) for hit in await engine.relevance.find(Context(ADMIN, project), text)
            ]

        is_met = True
        for size in options.memories:
            all_counts, all_times = Counter(), []
            for half in options.half or labelled.HELD_OUT:
                show_misses = options.misses and half not in labelled.HELD_OUT
                counts, times = await measure(engine, ask, half, size, show_misses)
                report(half, size, counts, times)
                all_counts += counts
                all_times += times
            is_met &= report("together", size, all_counts, all_times) or size != len(MEMORIES)
        return is_met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hooks", action="store_true", help="ask through POST /v1/hooks")
    parser.add_argument("--memories", type=int, nargs="+", default=[len(MEMORIES)])
    sets = [*labelled.HALVES, labelled.EXTRA, labelled.FRESH]
    parser.add_argument("--half", choices=sets, action="append", help="default: the held-out ones")
    parser.add_argument("--misses", action="store_true", help="list them, unless they are held out")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the database between runs")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database = EmbeddedPostgres((options.keep or folder).resolve() / "postgres")
        url, server = stack.enter_context(database).url(), None
        if options.hooks:
            embedder = {k: v for k, v in os.environ.items() if re.match("MEMSYS_(EMB|OLLAMA)", k)}
            environment = embedder | {"MEMSYS_DATABASE_URL": url}
            server = stack.enter_context(Server(folder / "home", None, environment))
        is_met = asyncio.run(run(url, server, options))
    raise SystemExit(0 if is_met else "the target for 1,000 memories was missed")


if __name__ == "__main__":
    main()
