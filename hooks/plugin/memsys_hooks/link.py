"""Sends events to the server, and remembers for all hooks how that last went."""

import os
import time

from memsys_hooks import Json, home
from memsys_hooks.files import (
    decode,
    fingerprint,
    parse_json,
    read_text,
    remove,
    to_json,
    write_file,
)
from memsys_hooks.scrubbing import scrub
from memsys_hooks.transport import post

FAULT_SECONDS = 25
SLOW_SHARE = 0.4  # of the time allowed


class Fault(Exception):
    """Nothing is known to have arrived. The message follows "the server at URL"."""


class Link:
    def __init__(self, server: home.Server, settings: Json) -> None:
        self.server, self.settings = server, settings
        self._file = home.path("hooks", "links", fingerprint(f"{server.url} {server.token}"))

    def send(self, events: list[Json], deadline: float) -> list[Json]:
        """A result for each event, in their order."""
        began, slow = time.time(), (deadline - time.monotonic()) * SLOW_SHARE
        try:
            results = self._send(events, deadline)
        except Fault:
            # A port that refuses costs nothing to try again, so only a slow failure bars the way.
            self.note("hung" if time.time() - began >= slow else "failed", began)
            raise
        self.note("")
        return results

    def last_fault(self) -> str:
        """`hung`, `failed`, `behind` (the spool is slow to drain), or empty if none is recent."""
        return self._noted()[0]

    def has_failed_since(self, moment: float) -> bool:
        """A try that began earlier says nothing of a server that has just come back."""
        return self._noted()[1] >= moment

    def note(self, fault: str, began: float = 0) -> None:
        try:
            if fault:
                write_file(self._file, f"{fault} {began}".encode())
            else:
                remove(self._file)
        except OSError:
            pass  # then each hook finds out for itself

    def describe(self, fault: Fault) -> str:
        return str(scrub(f"the server at {self.server.url} {fault}", 1000))

    def _noted(self) -> tuple[str, float]:
        try:
            if abs(time.time() - os.path.getmtime(self._file)) < FAULT_SECONDS:
                fault, began = read_text(self._file).split()
                return fault, float(began)
        except (OSError, ValueError):
            pass
        return "", 0

    def _send(self, events: list[Json], deadline: float) -> list[Json]:
        status, reply = self._post(events, deadline)
        error = reply.get("error")
        if status in (401, 403):
            raise Fault("refused the token. memsys connect makes a new one")
        if status == 413 or (status in (400, 422) and isinstance(error, dict)):
            if len(events) > 1:  # find the one that it will not take
                return [self._send([event], deadline)[0] for event in events]
            return [{"status": "refused", "error": error.get("message") if error else "too large"}]
        if status != 200:
            raise Fault(f"answered {status}")
        try:
            results = {result["id"]: result for result in reply["results"] if result["status"]}
            return [results[event["id"]] for event in events]
        except (KeyError, TypeError):
            raise Fault("does not answer as memsys does") from None

    def _post(self, events: list[Json], deadline: float) -> tuple[int, Json]:
        token = self.server.token
        if not (token and token.isascii() and token.isprintable()):
            raise Fault("needs a token, and there is none. memsys connect makes one")
        request = {
            "events": events,
            "switches": self.settings.get("switches", {}),
            "budget_ms": max(1, int((deadline - time.monotonic()) * 1000)),
            "sent_at": time.time(),
        }
        url, bearer = f"{self.server.url}/v1/hooks", {"Authorization": f"Bearer {token}"}
        try:
            status, body = post(url, to_json(request).encode(), bearer, deadline)
        except TimeoutError:
            raise Fault("does not answer") from None
        except ConnectionRefusedError:
            from memsys_hooks.processes import revive

            revive(self.server)
            raise Fault("is not running") from None
        except (OSError, ValueError) as error:
            raise Fault(f"cannot be reached ({error})") from None
        try:
            reply = parse_json(decode(body))
        except ValueError:
            reply = None
        return status, reply if isinstance(reply, dict) else {}
