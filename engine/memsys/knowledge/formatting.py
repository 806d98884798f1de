"""Markdown as one HTML file that runs no script and loads nothing."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

_EMBEDDED_IMAGE = re.compile(r"data:image/(?:png|jpeg|gif|webp);", re.I)
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):", re.I)
_SAFE_SCHEMES = ("http", "https", "mailto")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = """
:root { color-scheme: light dark }
body { font: 1rem/1.6 system-ui, sans-serif; max-width: 50rem; margin: 2rem auto; padding: 0 1rem }
h1, h2, h3 { line-height: 1.25 }
code, pre { font-family: ui-monospace, monospace; background: #8882; border-radius: 4px }
code { padding: .1em .3em; font-size: .9em }
pre { padding: 1em; overflow-x: auto }
pre code { padding: 0; background: none }
table { border-collapse: collapse; display: block; overflow-x: auto }
th, td { border: 1px solid #8886; padding: .3em .7em }
blockquote { margin-left: 0; padding-left: 1em; border-left: 4px solid #8886 }
img { max-width: 100% }
"""


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """A link that fails stays text."""
        scheme = _SCHEME.match(url.strip())
        return not scheme or scheme[1].lower() in _SAFE_SCHEMES or bool(_EMBEDDED_IMAGE.match(url))


def standalone_html(markdown: str, title: str | None = None) -> str:
    parser = _Markdown("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.add_render_rule("image", _image)
    tokens = parser.parse(markdown.removeprefix("\ufeff"))
    return f"""<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title or _first_heading(tokens) or "Agent output")}</title>
<style>{_STYLE}</style>
</head>
<body>
{parser.renderer.render(tokens, parser.options, {})}</body>
</html>
"""


def _image(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """An image from elsewhere becomes a link, as showing it would be a request."""
    address, words = str(tokens[index].attrs["src"]), escape(_words(tokens[index]))
    if _EMBEDDED_IMAGE.match(address):
        return f'<img src="{escape(address)}" alt="{words}">'
    return f'<a href="{escape(address)}">{words or escape(address)}</a>'


def _first_heading(tokens: list[Token]) -> str | None:
    openings = (i for i, token in enumerate(tokens) if token.type == "heading_open")
    return next((_words(tokens[i + 1]) for i in openings), None)


def _words(token: Token) -> str:
    return "".join(child.content for child in token.children or ())
