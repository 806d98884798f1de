"""A conversation as the hook script reports it, posted straight to a server."""

import json
import time
import uuid

ROOT = "/home/dev/shop"


class Conversation:
    def __init__(self, http, project, switches=None, root=ROOT):
        self.http = http
        self.project = project
        self.switches = switches or {}
        self.root = root
        self.id = str(uuid.uuid4())

    def report(self, event, extra=None, **hook):
        hook = {"hook_event_name": event, "session_id": self.id, "cwd": self.root} | hook
        return {
            "id": uuid.uuid4().hex,
            "at": time.time(),
            "project": self.project,
            "root": self.root,
            "live": True,
            "hook": hook,
        } | (extra or {})

    def post(self, *reports, budget_ms=60_000):
        body = {"events": reports, "switches": self.switches, "budget_ms": budget_ms}
        response = self.http.post("/v1/hooks", content=json.dumps(body))
        assert response.status_code == 200, response.text
        return response.json()["results"]

    def send(self, event, extra=None, **hook):
        (result,) = self.post(self.report(event, extra, **hook))
        assert result["status"] != "refused" and not result["dropped"], result
        return result

    def told(self, event, **hook):
        """The context that the model is given."""
        return self.send(event, **hook).get("context", "")

    def start(self, source="startup"):
        return self.told("SessionStart", source=source)

    def prompt(self, text):
        return self.told("UserPromptSubmit", prompt=text)

    def before(self, tool, extra=None, **tool_input):
        return self.send("PreToolUse", extra, tool_name=tool, tool_input=tool_input)

    def after(self, tool, response=None, **tool_input):
        call = {"tool_name": tool, "tool_input": tool_input, "tool_response": response}
        return self.told("PostToolUse", **call)

    def run(self, command, stdout=""):
        return self.after("Bash", {"stdout": stdout, "stderr": ""}, command=command)

    def fail(self, command, error):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        return self.told("PostToolUseFailure", **call, error=f"Exit code 1\n{error}")

    def edit(self, path, old="a", new="b"):
        return self.after("Edit", file_path=f"{self.root}/{path}", old_string=old, new_string=new)

    def call_own_tool(self, api, tool, **arguments):
        reply = api.call(tool, **arguments)
        self.after(f"mcp__plugin_memsys_memory__{tool}", json.dumps(reply), **arguments)
        return reply

    def stop(self, reply="Done.", extra=None, **hook):
        return self.send("Stop", extra, last_assistant_message=reply, **hook)

    def end(self, *places):
        return self.send("SessionEnd", {"places": places}, reason="other")
