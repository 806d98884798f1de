"""The webhook for store, recall and rag. It has no token, and passes on its caller's."""

import json

from memsys_operator.n8n.nodes import Canvas, Json, branch, expression, node, request

NAME = "memory-gateway"
TOOLS = {"store": "memory_store", "recall": "memory_recall", "rag": "rag_search"}
# An execution holds the caller's token and the text of memories.
SETTINGS = {"saveDataSuccessExecution": "none", "saveDataErrorExecution": "none"}

_TIMEOUT_MS = 120_000
_ARGUMENTS = "Object.fromEntries(Object.entries($json.body).filter(pair => pair[0] !== 'action'))"
_HEADERS = {
    "Authorization": "$json.headers['x-memsys-authorization'] || $json.headers.authorization",
    "X-Memsys-Project": "$json.headers['x-memsys-project']",
}
_UNKNOWN = 'action: is missing or not known. Send JSON whose "action" is store, recall or rag.'
_NO_ANSWER = "memsys did not answer n8n. Try again, or run memsys doctor."


def draw(canvas: Canvas, url: str, row: int) -> None:
    hook = node("webhook", 2, httpMethod="POST", path=NAME, responseMode="responseNode")
    action = f"{json.dumps(list(TOOLS))}.indexOf($json.body?.action) + 1"
    choice = canvas.add("Which action", branch(len(TOOLS) + 1, action), 1, row + 1)
    canvas.join(canvas.add("Webhook", hook, 0, row + 1), choice)
    answer = _reply(expression("$json.statusCode"), expression("JSON.stringify($json.body)"))
    passed_on = canvas.add("Pass the reply on", answer, 4, row + 1)
    away = canvas.add("No answer", _error(503, "unavailable", _NO_ANSWER), 4, row + 2)

    # A stranger gets 401 whatever the body.
    check = canvas.add("Check the token", _call(f"{url}/v1/workflows", None), 2, row)
    is_known = canvas.add("Is it valid", branch(2, "$json.statusCode === 200 ? 0 : 1"), 3, row)
    unknown = canvas.add("Unknown action", _error(400, "invalid_argument", _UNKNOWN), 4, row)
    canvas.join(choice, check)
    canvas.join(check, is_known)
    canvas.join(check, away, output=1)
    canvas.join(is_known, unknown)
    canvas.join(is_known, passed_on, output=1)

    body = expression(f"JSON.stringify({_ARGUMENTS})")
    for number, tool in enumerate(TOOLS.values(), start=1):
        canvas.add(tool, _call(f"{url}/v1/tools/{tool}", body), 2, row + number)
        canvas.join(choice, tool, output=number)
        canvas.join(tool, passed_on)
        canvas.join(tool, away, output=1)


def _call(url: str, body: str | None) -> Json:
    """Its second output is for when no reply came."""
    headers = [{"name": name, "value": expression(f"{of} || ''")} for name, of in _HEADERS.items()]
    whole = {"fullResponse": True, "neverError": True, "responseFormat": "json"}
    options = {"timeout": _TIMEOUT_MS, "response": {"response": whole}}
    call = request(url, body, options, sendHeaders=True, headerParameters={"parameters": headers})
    return call | {"onError": "continueErrorOutput"}


def _reply(status: int | str, body: str) -> Json:
    options = {"responseCode": status}
    return node("respondToWebhook", 1.1, respondWith="json", responseBody=body, options=options)


def _error(status: int, code: str, message: str) -> Json:
    return _reply(status, json.dumps({"error": {"code": code, "message": message}}))
