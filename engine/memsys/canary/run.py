"""One run of the canary."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from memsys.canary import real
from memsys.canary.report import Call, CallFailed, Kind, Report, Targets
from memsys.canary.scratch import Scratch
from memsys.canary.session import OutOfTime, Session
from memsys.canary.verdict import Verdict

RUN_SECONDS = 60
"""After this, a run starts only the calls that check the parts, clean up and record it."""

_UNKNOWN_ROUTE = "path: is unknown"


class _Share(NamedTuple):
    name: str
    outcomes: list[bool]
    meaning: str


def run_canary(call: Call, targets: Targets, kind: Kind) -> Report:
    """Blocks, and never raises. `call` must have a timeout of its own, of 30 s or so."""
    verdict, session, scratch = Verdict(kind), Session(call, RUN_SECONDS), None
    with _step(verdict, "server"):
        prepared = session.post("/v1/canary/prepare", {"kind": kind})
        scratch = Scratch(session, prepared["project"])
    if scratch:
        with _step(verdict, "scratch"):
            _exercise(verdict, session, scratch, prepared, targets)
        # Last, so that a loss during the run is named as the cause, and with the scratch memories
        # still there, so that even an empty system's indexes have something to show.
        with _step(verdict, "parts"):
            verdict.add_inspection(Session(call, RUN_SECONDS).post("/v1/checks", {}))
        with _step(verdict, "clean-up"):
            scratch.purge(Session(call, RUN_SECONDS))
    with _step(verdict, "history"):
        report = verdict.report().model_dump(mode="json")
        body = {"report": report, "drifts": verdict.reported_drifts}
        Session(call, RUN_SECONDS).post("/v1/canary/runs", body)
    return verdict.report()


@contextmanager
def _step(verdict: Verdict, name: str) -> Iterator[None]:
    try:
        yield
    except OutOfTime as error:
        verdict.add(name, str(error), "SlowRecall")
    except CallFailed as error:
        if _UNKNOWN_ROUTE in str(error):
            detail = "the server lacks a route that the canary needs. Upgrade it"
            verdict.add(name, detail, "ServerTooOld")
        else:
            verdict.add(name, str(error), "CallFailed")
    except Exception as error:  # only its type, as its text could quote a memory
        verdict.add(name, f"a reply could not be read ({type(error).__name__})", "CallFailed")


def _exercise(
    verdict: Verdict, session: Session, scratch: Scratch, prepared: Any, targets: Targets
) -> None:
    fault = scratch.round_trip()
    works = "a store, a recall and a forget went through"
    verdict.add("scratch", fault or works, fault and "RoundTripFailed")
    scratch.fill()

    def measure() -> tuple[list[_Share], list[str | None]]:
        session.recall_ms.clear()
        shares = _measure_recall(session, scratch, prepared)
        return shares, [real.probe_fault(session, probe) for probe in targets.probes]

    shares, probe_faults = measure()
    # A cold cache, a busy moment or the instant in which the model changes is no fault.
    if _lowest(shares) < targets.min_recall or p95_of(session.recall_ms) > targets.max_p95_ms:
        shares, probe_faults = measure()
    verdict.recall = round(_lowest(shares), 3)
    for share in shares:
        verdict.add(
            share.name,
            f"{sum(share.outcomes)} of {len(share.outcomes)} {share.meaning}, "
            f"and the target is {targets.min_recall:g}",
            "LowRecall" if _lowest([share]) < targets.min_recall else None,
        )
    for number, fault in enumerate(probe_faults, start=1):
        verdict.add(f"probe-{number}", fault or "its answer was found", fault and "ProbeFailed")
    verdict.p95_ms = p95 = round(p95_of(session.recall_ms), 1)
    verdict.add(
        "latency",
        f"p95 is {p95:.0f} ms over {len(session.recall_ms)} recalls, "
        f"and the target is {targets.max_p95_ms:g} ms",
        "SlowRecall" if p95 > targets.max_p95_ms else None,
    )
    if prepared["embedding"] and "embedder" in session.degraded:
        verdict.add("embedder", "calls had to do without it", "EmbedderFailing")


def _measure_recall(session: Session, scratch: Scratch, prepared: Any) -> list[_Share]:
    by_meaning = bool(prepared["embedding"])
    tiers = scratch.ask(by_meaning)
    each = ", ".join(f"{tier} {sum(found)} of {len(found)}" for tier, found in tiers.items())
    asked = "paraphrased questions" if by_meaning else "questions by keyword"
    shares = [_Share("questions", sum(tiers.values(), []), f"{asked} found their answer ({each})")]
    recalled = [real.is_recalled(session, memory) for memory in prepared["sample"]]
    if judged := [outcome for outcome in recalled if outcome is not None]:
        shares.append(_Share("sample", judged, "real memories were found by their own text"))
    return shares


def _lowest(shares: list[_Share]) -> float:
    return min(sum(share.outcomes) / len(share.outcomes) for share in shares)


def p95_of(times: list[float]) -> float:
    return sorted(times)[math.ceil(len(times) * 0.95) - 1]
