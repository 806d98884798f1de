"""The nightly cycle. What it links or moves is not used by that, and gets no fresher."""

from memsys.lifecycle.consolidation import discovery
from memsys.lifecycle.consolidation.abstraction import abstract
from memsys.lifecycle.consolidation.deriving import withdraw_unfounded
from memsys.lifecycle.consolidation.levels import FACT, HEURISTIC, PRINCIPLE
from memsys.lifecycle.consolidation.wording import Reflector
from memsys.lifecycle.stages import advance
from memsys.lifecycle.tiers import cool_idle
from memsys.runs.run import Run

PHASES = {
    "replay": ["staged", "withdrawn"],
    "extract": ["facts"],
    "integrate": ["principles", "heuristics"],
    "prune": ["cooled"],
    "reorganise": ["linked", "flagged"],
}
COUNTS = [*(name for names in PHASES.values() for name in names), "cited", "activated"]
"""The last two follow from the edges of any phase."""


async def cycle(run: Run, reflector: Reflector) -> None:
    await advance(run)
    await withdraw_unfounded(run)

    await abstract(run, FACT, reflector)

    await abstract(run, PRINCIPLE, reflector, nightly=True)
    await abstract(run, HEURISTIC, reflector)

    await cool_idle(run)

    await discovery.discover(run)
    await discovery.flag_unlinked(run)
