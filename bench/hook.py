"""The time of a whole prompt hook, recall included, as a multiple of `python -c pass`.

Each launcher runs as a process against a real server, turn about with the bare interpreter, so
that all times come from the same moments of one run.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from statistics import median, quantiles

from bench import corpus
from memsys.assets import asset
from tests.support.server import Server

MAX_RATIO = 4
MAX_HUNG_SECONDS = 1.5
EVENTS_WHILE_HUNG = 300
WARM_UP = 10
PROMPTS_PER_CONVERSATION = 20
PROJECT = "example.com/bench/shop"

BASELINE = "python -c pass"
SCRIPT = [sys.executable, "-IS", str(asset("hooks/plugin") / "hook.py")]
WITH_SECRET = "with a secret"  # which loads the redactor; shown, but not held to the ratio
CASES = {
    "memsys-hook": ([str(Path(sys.executable).with_name("memsys-hook"))], ""),
    "python -IS hook.py": (SCRIPT, ""),
    WITH_SECRET: (SCRIPT, " DB_PASSWORD=swordfish"),
}


def prepare(server, folder, texts):
    """Stores the memories, and returns the environment of a connected user."""
    for start in range(0, len(texts), 1000):
        items = [{"content": text} for text in texts[start : start + 1000]]
        server.call("memory_create", items=items, project=PROJECT)
    server.wait_until_indexed(3600)
    wanted = {"name": "bench", "scopes": ["read", "write"], "projects": [PROJECT]}
    token = server.http.post("/v1/tokens", json=wanted).json()["token"]
    (folder / "user").mkdir()
    (folder / "user/connection.json").write_text(json.dumps({"url": server.url, "token": token}))
    (folder / "shop/src").mkdir(parents=True)
    for command in (["init", "-q"], ["remote", "add", "origin", f"https://{PROJECT}.git"]):
        subprocess.run(["git", *command], cwd=folder / "shop", check=True)
    return {"PATH": os.defpath, "HOME": str(folder), "MEMSYS_HOME": str(folder / "user")}


def timed(command, stdin, environment):
    started = time.perf_counter()
    done = subprocess.run(command, input=stdin, capture_output=True, env=environment, check=True)
    return time.perf_counter() - started, done.stdout


def prompt_hook(folder, session, prompt):
    hook = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": session,
        "cwd": str(folder / "shop/src"),
        "prompt_id": str(uuid.uuid4()),
        "prompt": prompt,
    }
    return json.dumps(hook).encode()


def time_prompts(folder, environment, texts, rounds):
    # No prompt is sent twice, or the server's cache would save it the embedding.
    asked = corpus.questions(texts, min(len(texts), rounds * (len(CASES) + 1)))
    prompts = list(dict.fromkeys(words for words, _ in asked))
    times, injected = {name: [] for name in (BASELINE, *CASES)}, dict.fromkeys(CASES, 0)
    for number in range(min(rounds, len(prompts) // len(CASES))):
        for name, (command, ending) in CASES.items():
            session = f"{name} {number // PROMPTS_PER_CONVERSATION}"
            stdin = prompt_hook(folder, session, prompts.pop() + ending)
            times[BASELINE].append(timed([sys.executable, "-c", "pass"], b"", environment)[0])
            seconds, output = timed(command, stdin, environment)
            times[name].append(seconds)
            injected[name] += b"additionalContext" in output
    assert not (folder / "user/spool").exists(), "a hook gave up on the server"
    assert all(injected.values()), "a launcher injected nothing"
    return report(times, injected)


def time_a_hung_server(folder, environment):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        environment = environment | {"MEMSYS_URL": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        first, *later = (
            timed(SCRIPT, prompt_hook(folder, "hung", "Is anyone there?"), environment)[0]
            for _ in range(EVENTS_WHILE_HUNG)
        )
        shutil.rmtree(folder / "user/spool")  # which ends its sender
    print(f"\na hung server: {first:.2f} s at first, then {median(later) * 1000:.1f} ms a prompt")
    return first <= MAX_HUNG_SECONDS


def report(times, injected):
    baseline, ratios = median(times[BASELINE][WARM_UP:]), []
    print(f"{'':<20}  p50 ms  p95 ms   ratio  injected")
    for name, all_times in times.items():
        p50, p95 = median(all_times[WARM_UP:]), quantiles(all_times[WARM_UP:], n=20)[-1]
        share = f"{injected[name] / len(all_times):.0%}" if name in injected else ""
        print(f"{name:<20}{p50 * 1000:>8.1f}{p95 * 1000:>8.1f}{p50 / baseline:>8.2f}{share:>10}")
        ratios += [p50 / baseline] * (name != WITH_SECRET)
    return max(ratios) <= MAX_RATIO


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=1000)
    parser.add_argument("--prompts", type=int, default=200, help="for each launcher")
    options = parser.parse_args()
    texts = [text for text, _ in corpus.paragraphs(options.memories)]
    with tempfile.TemporaryDirectory() as name, Server(f"{name}/home") as server:
        folder = Path(name)
        environment = prepare(server, folder, texts)
        is_quick = time_prompts(folder, environment, texts, options.prompts)
        gives_up = time_a_hung_server(folder, environment)
    missed = f"missed: {MAX_RATIO} times {BASELINE}, {MAX_HUNG_SECONDS} s on a hung server"
    raise SystemExit(0 if is_quick and gives_up else missed)


if __name__ == "__main__":
    main()
