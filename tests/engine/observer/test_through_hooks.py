"""The observer behind a real server's hook route."""

import time

from tests.support.conversation import Conversation

QUESTION = "Which queue should the order service use?"
DECISION = "We decided to use RabbitMQ for the order queue, because it has delayed retries."


def contents(api, **filters):
    return [memory["content"] for memory in api.call("memory_list", **filters)["results"]]


def test_a_decision_reaches_the_next_brief_and_is_not_captured_from_there(server, api, project):
    first = Conversation(server.http, project)
    first.prompt(QUESTION)
    lines = [
        {"id": f"{first.id}-{role}", "role": role, "text": text, "at": time.time()}
        for role, text in (("user", QUESTION), ("assistant", DECISION))
    ]
    first.stop(DECISION, {"turns": lines})
    assert contents(api, tags=["turn"]) == [DECISION, QUESTION]
    assert api.call("memory_recall", query="message broker")["results"][0]["content"] == DECISION

    second = Conversation(server.http, project)
    assert "RabbitMQ" in second.start()
    second.prompt("thanks")
    second.stop("As I recall, we chose RabbitMQ for the order queue.")
    second.end()
    assert sorted(contents(api)) == [DECISION, DECISION, QUESTION]


def test_a_purged_conversation_stays_gone_when_its_events_come_again(server, api, project):
    talk = Conversation(server.http, project)
    events = [
        talk.report("UserPromptSubmit", prompt=f"Always sign the commits. {QUESTION}"),
        talk.report("Stop", last_assistant_message=DECISION),
        talk.report("SessionEnd", reason="other"),
    ]
    talk.post(*events)
    stored = api.call("memory_list")["results"]
    assert {memory.get("kind") for memory in stored} == {"conversation", "decision", "preference"}
    preview = api.call("memory_forget", ids=[memory["id"] for memory in stored])
    api.call("memory_forget", confirm_token=preview["confirm_token"], purge=True)
    talk.post(*(event | {"live": False} for event in events))
    talk.end()
    assert contents(api) == []
    assert api.call("memory_proposals", operation="list")["pending"] == 0
