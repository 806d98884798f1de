"""Learns how an error was fixed, and says so when it comes again."""

from memsys.activity import commands
from memsys.activity.failures import read_failure
from memsys.activity.fixes import TAG
from memsys.behaviours.calls import has_failed, printed
from memsys.behaviours.moment import Moment
from memsys.behaviours.recalling import TOOL_TOKENS, is_no_rule
from memsys.behaviours.registry import advice, capture, switch
from memsys.model.memory import Memory

ERROR_FIX = switch("error-fix", "Remembers what fixed a failed command, and offers it next time.")

MAX_FIXES = 2


@capture(ERROR_FIX, "PostToolUse", tools=("Bash",))
async def learn_at_a_success(moment: Moment) -> None:
    if not (has_failed(moment.hook) or commands.only_looks(moment.hook.given("command"))):
        await _learn(moment, is_turn_over=False)


@capture(ERROR_FIX, "Stop", "SessionEnd")
async def learn_at_the_end(moment: Moment) -> None:
    await _learn(moment, is_turn_over=True)


async def _learn(moment: Moment, is_turn_over: bool) -> None:
    await moment.parts.fixes.learn(
        moment.context, moment.session.id, moment.report.at, is_turn_over
    )


@advice(ERROR_FIX, "PostToolUse", "PostToolUseFailure")
async def offer_a_fix(moment: Moment) -> None:
    hook, parts, context = moment.hook, moment.parts, moment.context
    if hook.is_interrupt or not has_failed(hook) or not (failure := read_failure(printed(hook))):
        return
    found: list[Memory] = list((await parts.fixes.known(context, failure))[:MAX_FIXES])
    # Another error's fix is no help, however alike the two read.
    written = await parts.relevance.find(
        context, failure.line, limit=MAX_FIXES, skip=lambda m: TAG in m.tags or is_no_rule(m)
    )
    heading = "This error was seen before."
    moment.say(await moment.present(ERROR_FIX, heading, found + [*written], TOOL_TOKENS))
