import asyncio
from typing import Annotated

from pydantic import Field

from memsys.engine import Engine
from memsys.knowledge.formatting import standalone_html
from memsys.model.fields import MAX_CONTENT_BYTES, Label
from memsys.runs.run import Run
from memsys.text.secrets import redact
from memsys_workflows.declaring import Input, workflow


class Text(Input):
    markdown: Annotated[str, Field(max_length=MAX_CONTENT_BYTES)] = ""
    title: Label | None = None
    """Default: its first heading."""


@workflow("agent-output-visual-formatter", counts=["formatted"], takes=Text)
async def format_output(engine: Engine, run: Run, text: Text) -> None:
    """Turns Markdown into a standalone HTML page, which is `html` in the run's output."""
    if text.markdown.strip():
        markdown, title = redact(text.markdown), text.title and redact(text.title)
        run.output["html"] = await asyncio.to_thread(standalone_html, markdown, title)
        run.counts["formatted"] = 1
