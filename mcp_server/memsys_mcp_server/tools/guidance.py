"""What steers a conversation: the brief, context, corrections, triggers and the inbox."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from memsys.errors import InvalidArgument
from memsys.guidance.bindings import Action, Binding, HookEvent, Phrases
from memsys.guidance.brief import MAX_TOKENS, MIN_TOKENS, Brief
from memsys.guidance.contexts import BothContexts, ContextName, ContextVersion
from memsys.guidance.feedback import Corrected, Correction, Corrections
from memsys.guidance.inbox import Inbox, Status
from memsys.guidance.triggers import Trigger
from memsys.model import fields as f
from memsys.model.arguments import Arguments
from memsys.model.memory import Excerpt
from memsys_mcp_server.registry import Call, tool

BriefTokens = Annotated[int, Field(ge=MIN_TOKENS, le=MAX_TOKENS), f.Number]


class ContextHistory(BaseModel):
    versions: list[ContextVersion]


class Procedures(BaseModel):
    results: list[Excerpt]


class TriggerCall(Arguments):
    operation: Literal["add", "list", "remove", "match"]
    phrases: Phrases = []
    """Any one, whole, fires it."""
    event: HookEvent | None = None
    """The hook event to wait for, if not a prompt."""
    tool: f.Label | None = None
    """Only for this tool."""
    action: Action | None = None
    text: f.QueryText | None = None
    """The question, the workflow's name or the command. For match, the text to try."""
    memory_id: f.Id | None = None
    """The memory to load, or the one that gives the reason."""
    origin: f.Origin = "observed"
    id: f.Id | None = None
    """The trigger to remove."""
    limit: f.Limit = 50


class TriggerList(BaseModel):
    triggers: list[Trigger]


@tool("memory")
async def memory_brief(
    call: Call, max_tokens: BriefTokens = MAX_TOKENS, session_id: f.Label | None = None
) -> Brief:
    """What to know before working on a project: rules, corrections, context, recent decisions and
    open work. Call it when you start or resume, unless a brief is already in the conversation."""
    return await call.engine.briefer.brief(call.context, max_tokens, session_id)


@tool("memory", also_writes=True)
async def memory_context(
    call: Call,
    operation: Literal["get", "patch", "history", "procedures"] = "get",
    context: ContextName | None = None,
    patch: f.Metadata | None = None,
    limit: f.Limit = 20,
) -> BothContexts | ContextHistory | Procedures:
    """Read or patch the product context (what the project is) or the active context (the work in
    hand). Every brief shows both, so patch them when they change. A patch keeps other keys, and
    null removes one. procedures lists the latest how-tos."""
    contexts = call.engine.contexts
    if patch is not None and operation != "patch":
        raise InvalidArgument(f"patch: is not used by {operation}. Set operation to patch.")
    if operation == "procedures":
        return Procedures(results=await contexts.procedures(call.context, limit))
    if operation != "get":
        if context is None:
            raise InvalidArgument(f"context: is missing. {operation} needs product or active.")
        if operation == "history":
            return ContextHistory(versions=await contexts.history(call.context, context, limit))
        if not patch:
            raise InvalidArgument('patch: is missing. Give keys to set, such as {"goal": "..."}.')
        await contexts.patch(call.context, context, patch)
    return await contexts.get(call.context)


@tool("memory", also_writes=True)
async def memory_feedback(
    call: Call, request: Correction, operation: Literal["add", "list"], limit: f.Limit = 20
) -> Corrected | Corrections:
    """When the user corrects you, add the correction, so that every later brief has it. List them
    first, and give id to extend one instead of adding its twin."""
    if operation == "list":
        return await call.engine.feedback.latest(call.context, limit)
    return await call.engine.feedback.add(call.context, request)


@tool("memory", also_writes=True)
async def memory_triggers(call: Call, request: TriggerCall) -> TriggerList:
    """For "whenever X, do Y": bind phrases or a hook event to loading a memory, asking a question,
    or suggesting a workflow or a command. memsys runs nothing. match shows what would fire."""
    triggers, context = call.engine.triggers, call.context
    if request.operation == "list":
        return TriggerList(triggers=await triggers.latest(context, request.limit))
    if request.operation == "match":
        if not (request.text or request.event):
            raise InvalidArgument("text: is missing. match needs text or an event.")
        fired = await triggers.match(context, request.text, request.event, request.tool)
        return TriggerList(triggers=fired)
    if request.operation == "remove":
        if request.id is None:
            raise InvalidArgument("id: is missing. remove needs one from list.")
        return TriggerList(triggers=[await triggers.remove(context, request.id)])
    binding = Binding.parse({name: getattr(request, name) for name in Binding.model_fields})
    return TriggerList(triggers=[await triggers.add(context, binding, request.origin)])


@tool("memory", destructive=True, also_writes=True)
async def memory_proposals(
    call: Call,
    operation: Literal["list", "accept", "reject", "undo", "show"],
    id: f.Id | None = None,
    status: Status = "pending",
    limit: f.Limit = 20,
    offset: Annotated[int, Field(ge=0, le=10**6), f.Number] = 0,
) -> Inbox:
    """The inbox of changes that wait for the user. Show each summary with its memories, and
    accept or reject only as they say: an accepted memory counts as their own word. undo takes a
    decision back. show lists all the memories of one."""
    proposals, decider = call.engine.proposals, call.engine.decider
    if operation == "list":
        return await proposals.inbox(call.context, status, limit, offset)
    if id is None:
        raise InvalidArgument(f"id: is missing. {operation} needs one from list.")
    decisions = {"accept": decider.accept, "reject": decider.reject, "undo": decider.undo}
    proposal = await decisions.get(operation, proposals.show)(call.context, id)
    return Inbox(proposals=[proposal], pending=await proposals.pending(call.context))
