"""The tools as a REST client and as the official MCP client see them."""

import json
from contextlib import asynccontextmanager
from datetime import UTC, datetime

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


def now():
    return datetime.now(UTC).isoformat()


def ids(memories):
    return [memory["id"] for memory in memories]


class Api:
    def __init__(self, http, project):
        self.http = http
        self.project = project

    def post(self, tool, /, **arguments):
        body = json.dumps({"project": self.project} | arguments)
        return self.http.post(f"/v1/tools/{tool}", content=body)

    def call(self, tool, /, **arguments):
        response = self.post(tool, **arguments)
        assert response.status_code == 200, response.text
        return response.json()

    def refusal(self, status, tool, /, **arguments):
        """The message of a call that must fail with `status`."""
        response = self.post(tool, **arguments)
        assert response.status_code == status, response.text
        assert set(response.json()["error"]) == {"code", "message"}
        return response.json()["error"]["message"]

    def store(self, content, **arguments):
        return self.call("memory_store", content=content, **arguments)["id"]

    def store_all(self, contents, **shared):
        items = [{"content": content} | shared for content in contents]
        return ids(self.call("memory_create", items=items)["results"])

    def hits(self, query, **arguments):
        return self.call("memory_recall", query=query, **arguments)["results"]

    def recall(self, query, **arguments):
        return ids(self.hits(query, **arguments))

    def listed(self, **arguments):
        return ids(self.call("memory_list", **{"limit": 200} | arguments)["results"])

    def get(self, id, **arguments):
        return self.call("memory_get", id=id, **arguments)

    def forget(self, *doomed, purge=False):
        token = self.call("memory_forget", ids=doomed)["confirm_token"]
        return self.call("memory_forget", confirm_token=token, purge=purge)["forgotten"]

    def link(self, *pairs, **shared):
        edges = [{"from_id": source, "to_id": target} | shared for source, target in pairs]
        return self.call("graph_store", edges=edges)["edges"]


@asynccontextmanager
async def mcp_client(server, token=None, query="", headers=None, **options):
    headers = {"Authorization": f"Bearer {token or server.token}"} | (headers or {})
    async with httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http:
        transport = streamable_http_client(f"{server.url}/mcp{query}", http_client=http)
        async with Client(transport, **options) as client:
            yield client


async def mcp_call(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content
