"""`memsys serve` and `memsys model`: where the server's parts are wired together."""

import logging
import os
import shlex
import shutil
import signal
import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from memsys import logs
from memsys.errors import SetupError
from memsys.home import Home
from memsys.settings import Settings

MIN_TOKEN_LENGTH = 8

_PORT = click.IntRange(0, 65535)

log = logging.getLogger(__name__)


@click.command()
@click.option(
    "--home", type=click.Path(path_type=Path), help="Data folder [MEMSYS_HOME, ~/.memsys]"
)
@click.option("--host", default="127.0.0.1", show_default=True, help="Address to listen on.")
@click.option("--port", type=_PORT, default=8091, show_default=True, help="0 picks a free one.")
@click.option(
    "--dashboard-port", type=_PORT, expose_value=False, help="Reserved; has no effect yet."
)
def serve(home: Path | None, host: str, port: int) -> None:
    """Serve MCP and REST, on an embedded Postgres unless MEMSYS_DATABASE_URL is set."""
    logs.configure()
    # The matrices here are tiny; a BLAS thread pool would only compete with the embedder.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    import uvloop

    from memsys.engine import Engine
    from memsys.runs.timetable import Timetable
    from memsys.storage.embedded import EmbeddedPostgres
    from memsys.tokens import new_secret
    from memsys_cli import maintenance
    from memsys_mcp_server import serving

    for number in serving.stop_signals():  # unwinds the stack below, which stops Postgres
        signal.signal(number, lambda *_: sys.exit(0))
    settings, folder = Settings.from_environment(), Home.at(home)
    is_embedded = not settings.database_url
    token_file = None if settings.admin_token else folder.token_file
    with ExitStack() as stack:
        if is_embedded:
            stack.enter_context(folder.locked())
        listener = stack.enter_context(serving.bind(host, port))
        url = _url(host, listener.getsockname()[1])
        admin_token = settings.admin_token or folder.admin_token(new_secret)
        logs.conceal(admin_token)
        _check_token(admin_token, token_file or "MEMSYS_ADMIN_TOKEN")
        if is_embedded or token_file:  # a pod has no home to write to
            folder.write(folder.url_file, url)
        postgres = EmbeddedPostgres(folder.postgres_folder) if is_embedded else None
        database_url = postgres.url() if postgres else settings.database_url
        settings = replace(settings, database_url=database_url, admin_token=admin_token)
        engine = Engine.from_settings(settings)
        timetable = Timetable(engine.keeper, settings)
        beside = maintenance.companions(engine, timetable, settings, folder if postgres else None)
        if postgres:
            _download_model_first(settings)
            stack.enter_context(postgres)
        announce = partial(_announce, url, folder, token_file)
        uvloop.run(serving.serve(engine, listener, not is_embedded, announce, beside, timetable))


@click.group()
def model() -> None:
    """Manage the embedding model."""


@model.command()
def fetch() -> None:
    """Download the ONNX model now, for a machine that will be offline."""
    click.echo(f"The model is in {_fetch_model(Settings.from_environment())}")


def _fetch_model(settings: Settings) -> Path:
    from memsys.embedding.model_files import fetch_model
    from memsys.embedding.onnx import DEFAULT_MODEL

    return fetch_model(
        settings.embedding_model or DEFAULT_MODEL, settings.model_dir
    ).tokenizer.parent


def _download_model_first(settings: Settings) -> None:
    """So that the progress bar comes before the line that says the server is ready."""
    from memsys.embedding.embedder import EmbedderError

    if settings.embedder == "onnx":
        try:
            _fetch_model(settings)
        except EmbedderError as error:
            log.warning("starting without the model: %s", error)


def _check_token(token: str, source: str | Path) -> None:
    if len(token) < MIN_TOKEN_LENGTH or not (token.isascii() and token.isprintable()):
        raise SetupError(
            f"{source}: the admin token must be one line of {MIN_TOKEN_LENGTH} or more ASCII "
            "characters. Remove it to get a random one."
        )


def _url(host: str, port: int) -> str:
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"


def _announce(url: str, home: Home, token_file: Path | None) -> None:
    """The line names where the token is, so that no log ever holds it."""
    if logs.is_json():
        log.info("memsys is serving at %s", url)
        return
    command = [
        "memsys" if shutil.which("memsys") else str(Path(sys.executable).with_name("memsys"))
    ]
    command += ["connect"]
    if home.folder != Path.home() / ".memsys":
        command += ["--home", str(home.folder)]
    rest = "" if token_file else f' --url {url} --token "$MEMSYS_ADMIN_TOKEN"'
    click.echo(
        f"memsys is serving at {url}\nTo connect Claude Code on this machine:\n\n"
        f"  {shlex.join(command)}{rest}"
    )
