from memsys.behaviours.wire import Reports
from memsys.model.access import ADMIN
from memsys.model.requests import Listing
from tests.support.conversation import Conversation

SAID = "The refund worker must drain the old queue before it starts"


async def converse(engine, clock, project, events, **switches):
    talk = Conversation(None, project)
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": "built"}
    at = {"at": clock().timestamp()}
    reports = [talk.report(event, at, prompt=SAID, **call) for event in events]
    await engine.behaviours.handle(ADMIN, Reports(events=reports, switches=switches))
    return talk.id


async def test_what_was_said_is_kept_even_if_no_stop_comes(engine, clock, project, context):
    await converse(engine, clock, project, ["UserPromptSubmit"])
    await converse(engine, clock, project, ["UserPromptSubmit"], conversation=False)
    await engine.behaviours.settle_neglected()
    assert (await engine.reader.page(context, Listing())).results == []
    clock.advance(minutes=6)
    await engine.behaviours.settle_neglected()
    (turn,) = (await engine.reader.page(context, Listing(tags=["turn"]))).results
    assert SAID in turn.content


async def test_raw_events_go_and_an_archived_transcript_stays_longer(
    engine, clock, project, context
):
    events = ["SessionStart", "UserPromptSubmit", "PostToolUse", "SessionEnd"]
    archived = await converse(engine, clock, project, events)
    plain = await converse(engine, clock, project, events, archive=False)

    async def left_after(days, session_id):
        clock.advance(days=days)
        while await engine.retention.sweep():
            pass
        return [(e.kind, e.output) for e in await engine.activity.read(context, session_id)]

    assert ("tool_call", "built") in await left_after(29, plain)
    assert await left_after(2, plain) == []
    assert await left_after(330, archived) == [("prompt", None), ("tool_call", None)]
    assert await left_after(5, archived) == []
    assert await engine.database.fetch("SELECT FROM sessions WHERE id = $1", archived) == []
    assert (await engine.reader.page(context, Listing(tags=["turn"]))).results
