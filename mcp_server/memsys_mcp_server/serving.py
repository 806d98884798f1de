"""Runs the engine and the HTTP server until a signal stops them."""

import asyncio
import ipaddress
import signal
import socket
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager

import uvicorn

from memsys.engine import Engine
from memsys.errors import SetupError, Unavailable
from memsys.runs.timetable import Timetable
from memsys_mcp_server.app import create_app

RETRY_SECONDS = 1.0
DRAIN_SECONDS = 10
KEEP_ALIVE_SECONDS = 75
HANDOVER_SECONDS = 2
"""Before it stops, a server asks its clients to reconnect, which takes them to another replica."""


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `serve` handles them, also while the engine starts


def bind(host: str, port: int) -> socket.socket:
    """Takes the port without listening yet, so that a clash shows before any slow start-up."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise SetupError(
            f"cannot listen on {host}:{port}: {error.strerror}. Pass another --port or --host."
        ) from None
    return listener


def stop_signals() -> list[signal.Signals]:
    under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    return [signal.SIGTERM, signal.SIGINT, *([] if under_nohup else [signal.SIGHUP])]


async def serve(
    engine: Engine,
    listener: socket.socket,
    listen_at_once: bool,
    on_ready: Callable[[], None],
    companions: Sequence[Callable[[], Coroutine[None, None, None]]] = (),
    timetable: Timetable | None = None,
) -> None:
    """With `listen_at_once`, probes are answered while the engine waits for its database.

    `companions` run from when it is ready until it has stopped answering.
    """
    is_local = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    server = _Server(
        uvicorn.Config(
            create_app(engine, timetable),
            log_config=None,
            access_log=False,
            ws="none",
            proxy_headers=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_lame_duck=0 if is_local else HANDOVER_SECONDS,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
    )
    starting = asyncio.create_task(_start(engine))

    def stop() -> None:
        server.should_exit = True
        starting.cancel()

    for number in stop_signals():
        asyncio.get_running_loop().add_signal_handler(number, stop)
    if not listen_at_once:
        await asyncio.wait([starting])
    serving = asyncio.create_task(server.serve([listener]))
    beside: list[asyncio.Task[None]] = []
    try:
        await asyncio.wait([starting])
        if not starting.cancelled():
            starting.result()
            while not (server.started or serving.done()):
                await asyncio.sleep(0.01)
            on_ready()
            beside = [asyncio.create_task(companion()) for companion in companions]
        await asyncio.shield(serving)
    finally:
        stop()
        await serving
        for task in beside:
            task.cancel()
        await asyncio.gather(*beside, return_exceptions=True)
        await engine.stop()


async def _start(engine: Engine) -> None:
    while True:
        try:
            return await engine.start()
        except Unavailable:
            await asyncio.sleep(RETRY_SECONDS)
