#!/usr/bin/env python
"""Stands in for n8n: it needs what n8n needs to start, and keeps workflows but runs none."""

import asyncio
import json
import os
import sys
from pathlib import Path

import asyncpg
import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route


def prepare_home() -> None:
    """n8n writes to both folders, and stops if its key is not the one that it saved."""
    home = Path(os.environ.get("N8N_USER_FOLDER") or Path.home())
    (home / ".cache/n8n").mkdir(parents=True, exist_ok=True)
    (home / ".n8n").mkdir(exist_ok=True)
    config = home / ".n8n/config"
    key = os.environ.get("N8N_ENCRYPTION_KEY")
    if not config.exists():
        config.write_text(json.dumps({"encryptionKey": key or os.urandom(24).hex()}))
    elif key and json.loads(config.read_text())["encryptionKey"] != key:
        sys.exit(f"N8N_ENCRYPTION_KEY differs from the key in {config}.")


async def query(sql: str = "SELECT", *arguments) -> list:
    def setting(name: str, default: str) -> str:
        return os.environ.get(f"DB_POSTGRESDB_{name}", default)

    connection = await asyncpg.connect(
        host=setting("HOST", "localhost"),
        port=int(setting("PORT", "5432")),
        database=setting("DATABASE", "n8n"),
        user=setting("USER", "postgres"),
        password=setting("PASSWORD", ""),
        timeout=3,
        command_timeout=3,
    )
    try:
        await connection.execute(
            """CREATE TABLE IF NOT EXISTS public.imported (
                id varchar(36) PRIMARY KEY, published boolean NOT NULL DEFAULT false)"""
        )
        return await connection.fetch(sql, *arguments)
    finally:
        connection.terminate()


async def alive(request) -> JSONResponse:
    return JSONResponse({"status": "ok"})


async def ready(request) -> JSONResponse:
    try:
        await query()
    except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        print(f"The database is not ready: {error!r}", file=sys.stderr)
        return JSONResponse({"status": "error"}, 503)
    return JSONResponse({"status": "ok"})


async def administer(command: str, flags: dict[str, str]) -> None:
    if command in ("import:credentials", "import:workflow"):
        source = Path(flags["--input"])
        if "--separate" in flags:
            given = [json.loads(file.read_text()) for file in source.glob("*.json")]
        else:
            given = json.loads(source.read_text())
        await query(
            """INSERT INTO imported SELECT unnest($1::text[])
            ON CONFLICT (id) DO UPDATE SET published = false""",
            [each["id"] for each in given],
        )
    elif command in ("publish:workflow", "unpublish:workflow"):
        change = "UPDATE imported SET published = $2 WHERE id = $1 RETURNING id"
        if not await query(change, flags["--id"], command == "publish:workflow"):
            sys.exit(f"There is no workflow {flags['--id']}.")
    elif (command, flags) == ("list:workflow", {"--active": "true", "--onlyId": ""}):
        for row in await query("SELECT id FROM imported WHERE published"):
            print(row["id"])
    else:
        sys.exit(f"This stand-in does not know: n8n {command}")


def main() -> None:
    command, *flags = sys.argv[1:] or ["start"]
    if os.environ.get("DB_TYPE") != "postgresdb":
        sys.exit("This stand-in has no SQLite. Set DB_TYPE=postgresdb.")
    prepare_home()
    if command != "start":
        return asyncio.run(administer(command, dict(flag.partition("=")[::2] for flag in flags)))
    uvicorn.run(
        Starlette(routes=[Route("/healthz", alive), Route("/healthz/readiness", ready)]),
        host=os.environ.get("N8N_LISTEN_ADDRESS", "0.0.0.0"),
        port=int(os.environ.get("N8N_PORT", "5678")),
        log_level="warning",
    )


if __name__ == "__main__":
    main()
