"""Declares a behaviour once: its switch, its events and its description."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from pydantic import BaseModel

from memsys.behaviours.moment import Moment

Act = Callable[[Moment], Awaitable[None]]


class Switch(BaseModel):
    name: str
    default: bool
    events: list[str]
    description: str


@dataclass(frozen=True)
class Behaviour:
    switch: str | None
    """None for bookkeeping, which is always done."""
    events: tuple[str, ...]
    tools: tuple[str, ...]
    is_advice: bool
    act: Act

    def applies(self, event: str, tool: str) -> bool:
        return event in self.events and (not self.tools or tool in self.tools)


SWITCHES: dict[str, Switch] = {}
BEHAVIOURS: list[Behaviour] = []


def switch(name: str, description: str, default: bool = True) -> str:
    SWITCHES[name] = Switch(name=name, default=default, events=[], description=description)
    return name


def switched_on(chosen: Mapping[str, bool]) -> set[str]:
    return {name for name, each in SWITCHES.items() if chosen.get(name, each.default)}


def capture(name: str | None, *events: str, tools: tuple[str, ...] = ()) -> Callable[[Act], Act]:
    """Writes. It runs for a replay too, so it must be safe to repeat."""
    return _register(name, events, tools, is_advice=False)


def advice(name: str, *events: str, tools: tuple[str, ...] = ()) -> Callable[[Act], Act]:
    """Answers. It runs only while someone waits, and is dropped if it fails or is late."""
    return _register(name, events, tools, is_advice=True)


def consulted(name: str, *events: str) -> None:
    """For a switch that another behaviour reads."""
    listed = SWITCHES[name].events
    listed += [event for event in events if event not in listed]


def _register(
    name: str | None, events: tuple[str, ...], tools: tuple[str, ...], is_advice: bool
) -> Callable[[Act], Act]:
    def register(act: Act) -> Act:
        BEHAVIOURS.append(Behaviour(name, events, tools, is_advice, act))
        if name:
            consulted(name, *events)
        return act

    return register
