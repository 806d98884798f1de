"""`memsys mcp`: the bridge, for clients that start a command."""

import click


@click.command("mcp")
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False))
def mcp(folder: str | None) -> None:
    """Serve MCP on standard input and output, for the project of FOLDER or of this one."""
    from memsys_hooks.bridge import main

    main(folder)
