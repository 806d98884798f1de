"""Declares a tool once. Its MCP schema, REST route and reference page all come from here."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, TypeVar, get_type_hints

from pydantic import BaseModel, create_model

from memsys.engine import Engine
from memsys.errors import NotFound
from memsys.model.access import DEFAULT_PROJECT, Caller, Context, Scope, ToolProjectName
from memsys.model.arguments import Arguments
from memsys.text.cleaning import storable

Function = TypeVar("Function", bound=Callable[..., Awaitable[BaseModel]])


@dataclass(frozen=True)
class Call:
    engine: Engine
    context: Context
    max_bytes: int
    """In a list, longer content gives way to a passage of it."""


class _Header(Arguments):
    project: ToolProjectName = DEFAULT_PROJECT


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    toolset: str
    scope: Scope
    is_read_only: bool
    is_destructive: bool
    arguments: type[Arguments]
    reply: Any
    function: Callable[..., Awaitable[BaseModel]]
    parameters: list[str]

    async def run(
        self,
        engine: Engine,
        caller: Caller,
        values: Any,
        header_project: str | None,
        max_bytes: int,
    ) -> BaseModel:
        caller.require(self.scope)
        if isinstance(values, dict) and "items" in values:  # a batch can take seconds to check
            request = await asyncio.to_thread(self.arguments.parse, values)
        else:
            request = self.arguments.parse(values)
        given = dict(request)
        project = given["project"] or _Header.parse({"project": header_project}).project
        call = Call(engine, Context(caller, project), max_bytes)
        given["request"] = request
        return await self.function(call, **{name: given[name] for name in self.parameters})


TOOLS: dict[str, Tool] = {}


def tool(
    toolset: str, scope: Scope = "read", destructive: bool = False, also_writes: bool = False
) -> Callable[[Function], Function]:
    """Each parameter after `call` is an argument. One named `request` gives its model's fields.

    `also_writes` is for a tool that any token may call, but of which some operations need more.
    """

    def register(function: Function) -> Function:
        hints = get_type_hints(function, include_extras=True)
        _, *parameters = inspect.signature(function).parameters.values()
        fields: dict[str, Any] = {
            each.name: (hints[each.name], ... if each.default is each.empty else each.default)
            for each in parameters
            if each.name != "request"
        }
        name = function.__name__
        arguments = create_model(
            name,
            __base__=hints.get("request", Arguments),
            **fields,
            project=(ToolProjectName | None, None),
        )
        TOOLS[name] = Tool(
            name=name,
            description=" ".join((function.__doc__ or "").split()),
            toolset=toolset,
            scope=scope,
            is_read_only=scope == "read" and not also_writes,
            is_destructive=destructive,
            arguments=arguments,
            reply=hints["return"],
            function=function,
            parameters=[each.name for each in parameters],
        )
        return function

    return register


def alias(name: str, toolset: str, original: Callable[..., Awaitable[BaseModel]]) -> None:
    description = f"Another name for {original.__name__}."
    TOOLS[name] = replace(
        TOOLS[original.__name__], name=name, toolset=toolset, description=description
    )


def find_tool(name: str) -> Tool:
    if name not in TOOLS:
        shown = storable(name)[:80]
        close = get_close_matches(shown, TOOLS, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"Use one of {', '.join(TOOLS)}."
        raise NotFound(f"tool: {shown!r} is unknown. {hint}")
    return TOOLS[name]
