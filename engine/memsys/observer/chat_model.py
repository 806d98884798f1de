"""Asks a language model in Ollama for a reply of a given shape."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx

from memsys.errors import MemsysError
from memsys.settings import Settings
from memsys.text.secrets import redact
from memsys.text.urls import without_credentials

PROBE_SECONDS = 10
OPTIONS = {"temperature": 0, "num_ctx": 4096, "num_predict": 1024}


class ChatError(MemsysError):
    """The model gave no usable answer."""


class ChatModel:
    def __init__(self, settings: Settings) -> None:
        from memsys.embedding.ollama import ollama_client  # slow to load, and seldom needed

        url = settings.chat_url or settings.ollama_url
        setting = "MEMSYS_CHAT_URL" if settings.chat_url else "MEMSYS_OLLAMA_URL"
        self.name = settings.chat_model
        self.seconds = settings.chat_seconds
        self._client = ollama_client(url, setting, httpx.Timeout(None, connect=3))
        self._url = without_credentials(url)

    async def probe(self) -> None:
        """Does not load the model."""
        async with self._reporting_faults(PROBE_SECONDS):
            await self._client.show(self.name)

    async def ask(self, instructions: str, text: str, schema: dict[str, Any]) -> str:
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
        async with self._reporting_faults(self.seconds):
            reply = await self._client.chat(
                self.name, messages, format=schema, think=False, options=OPTIONS
            )
        return reply.message.content or ""

    async def close(self) -> None:
        await self._client.close()  # type: ignore[no-untyped-call]

    @asynccontextmanager
    async def _reporting_faults(self, seconds: float) -> AsyncIterator[None]:
        import ollama

        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            fault = f"did not answer within {seconds} s"
        except ollama.ResponseError as error:
            hint = f". Run: ollama pull {self.name}" if error.status_code == 404 else ""
            fault = f"answered {error.status_code}: {redact(str(error.error))[:200]}{hint}"
        except (ConnectionError, httpx.HTTPError) as error:
            fault = f"cannot be reached ({type(error).__name__})"
        except (ValueError, TypeError, AttributeError):
            fault = "gave a reply that is not Ollama's"
        else:
            return
        raise ChatError(f"{self.name} at {self._url} {fault}")
