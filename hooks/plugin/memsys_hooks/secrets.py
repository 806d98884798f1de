"""Replaces credentials in text with `[REDACTED:kind]`.

Every pattern runs in linear time, because content can be a megabyte of anything.
"""

import re
from functools import partial
from typing import Any

_NAMES = (
    r"(?:password|passwd|passphrase|pwd|(?<=_)pass|secret(?:_key_base)?|token|credentials?"
    r"|(?:api|access|secret|private|account|encryption|signing|master)[_ -]?key|(?-i:_KEY))"
)
_SECRET_NAME = re.compile(rf"{_NAMES}$", re.IGNORECASE)
_PASSWORD_NAME = re.compile(r"pass(?:word|wd|phrase|$)", re.IGNORECASE)
_START = r"(?<![A-Za-z0-9_-])"

# A group named `secret` marks the part to replace; without one, the whole match goes.
_SHAPES = {
    kind: re.compile(pattern)
    for kind, pattern in {
        "private-key": (
            r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
            r"(?:(?:[^-]|-(?!----)){0,20000}+-----END [A-Z ]{0,40}-----"
            r"|(?:(?:\s|\\n)++[A-Za-z0-9+/=]{16,}+)++)"
        ),
        "aws-key": rf"{_START}(?:AKIA|ASIA)[A-Z0-9]{{16}}\b",
        "github-token": rf"{_START}(?:gh[pousr]_[A-Za-z0-9]{{30,}}|github_pat_\w{{30,}})",
        "gitlab-token": rf"{_START}glpat-[\w-]{{20,}}",
        "slack-token": rf"{_START}(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{{10,}}",
        "slack-webhook": r"hooks\.slack\.com/services/(?P<secret>[A-Za-z0-9/]{20,})",
        "stripe-key": rf"{_START}(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{{16,}}",
        "google-key": rf"{_START}AIza[\w-]{{35}}",
        "api-key": (
            rf"{_START}(?:sk-(?:(?:ant|proj)-[\w-]{{20,}}|(?=[\w-]{{0,60}}[A-Za-z0-9]{{20}})[\w-]+)"
            r"|(?:hf|npm)_[A-Za-z0-9]{30,}|pypi-[\w-]{50,}|SG\.[\w-]{20,}+\.[\w-]{20,})"
        ),
        "memsys-token": rf"{_START}memsys_[A-Za-z0-9]{{40,}}",
        "jwt": rf"{_START}eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+\.[\w-]{{8,}}",
        "url-password": (
            r"://[^\s:/@]{0,200}+:(?![$<{*]|\[REDACTED|\d{1,5}[/?])(?P<secret>[^\s/]{1,200})@"
            r"(?!sha256:)"
        ),
        "password": (
            r"(?:\bcurl [^\n]{0,300}?(?:-u|--user) [\"']?[\w.@-]{1,100}:|--password "
            r"|\bmysql(?:dump|admin)? (?:[^\n|;&]{0,300}? )??-p[\"']?(?![\d.]+:\d)"
            r"|(?:WITH|ENCRYPTED) PASSWORD '|IDENTIFIED BY '"
            r'|"name": ?"\w{0,60}(?:PASSWORD|SECRET|TOKEN|API_KEY)",\s{0,40}"value": ?"'
            r"|name: \w{0,60}(?:PASSWORD|SECRET|TOKEN|API_KEY)\s{1,40}value: [\"']?)"
            r"(?![$<{*-]|\[REDACTED|[A-Z_]+\b|[a-z]{1,7}\b )(?P<secret>[^\s\"']{4,200})"
        ),
        "authorization": (
            r"(?i:authorization[\"']?: ?[\"']?(?:basic|bearer|token) (?!(?-i:[A-Z_]+)\b)"
            r"|\bbearer (?=[\w.~+/-]{0,40}\d)(?=[\w.~+/-]{16}))(?P<secret>[\w.~+/-]{8,}=*)"
        ),
    }.items()
}
_ASSIGNMENT = re.compile(
    rf"(?P<name>{_NAMES})(?:\\?[\"'`*]{{0,2}}[ \t]{{0,8}}(?P<sign>:=|=>|[:=])[ \t]{{0,8}}| is:? | )"
    r"(?:\\?(?P<quote>[\"'`])(?P<quoted>[^\"'`\n]{4,500}?)\\?(?P=quote)"
    r"|(?P<bare>[^\s\"'`,;]{4,500}))",
    re.IGNORECASE,
)
# What stands where a secret would, even in quotes: a template, a mask, a path, a variable's name.
_PLACEHOLDER = re.compile(
    r"<.*>$|\$?\{|\$\(|%\(|%\w+%$|\$[A-Z_]+$|[*x.]+$|~?\.{0,2}/[a-z_./-]+\d{0,4}[a-z_./-]*$|\w+://"
    r"|[A-Z]+(?:_[A-Z0-9]+)+$|(?i:true|false|none|null|string|required|optional|hidden)$"
)
# What is code when it has no quotes: a call, a type, an attribute or a variable.
_CODE = re.compile(
    r"[<(=]|[A-Za-z_.]+[(\[]|[&*][A-Za-z][\w.]*$(?<!\d)|[A-Za-z_]+(?:\.[A-Za-z_]\w*)+$(?<!\d)"
    r"|[\w-]*(?:[_-](?:password|token|secret|key|hash|value|name|file|path|id)"
    r"|[a-z](?:Password|Token|Secret|Key|Hash|Value|Name|Response|String))$"
)


class Redactor:
    """Redacts several values and remembers which kinds of secret it met."""

    def __init__(self) -> None:
        self.found: list[str] = []

    def text(self, text: str) -> str:
        for kind, pattern in _SHAPES.items():
            text = pattern.sub(partial(self._mask, kind), text)
        pieces, position = [], 0
        while match := _ASSIGNMENT.search(text, position):
            if span := _secret_span(match):
                pieces += [text[position : span[0]], self._marker("credential")]
                position = span[1]
            else:  # the would-be value may itself hold an assignment
                pieces.append(text[position : match.end("name")])
                position = match.end("name")
        return "".join([*pieces, text[position:]])

    def json(self, value: Any, name: str = "") -> Any:
        """Redacts every string in a JSON value, and any value whose key says it is secret."""
        if isinstance(value, dict):
            return {self.text(key): self.json(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.json(item, name) for item in value]
        if not isinstance(value, str):
            return value
        if _SECRET_NAME.search(name) and _looks_secret(name, value, is_literal=True):
            return self._marker("credential")
        if name.lower().endswith("authorization"):  # a header, whose pattern starts with its name
            return self.text(f"Authorization: {value}").partition(" ")[2]
        return self.text(value)

    def _mask(self, kind: str, match: re.Match[str]) -> str:
        span = match.span(match.lastgroup or 0)
        before, after = match.string[match.start() : span[0]], match.string[span[1] : match.end()]
        return before + self._marker(kind) + after

    def _marker(self, kind: str) -> str:
        if kind not in self.found:
            self.found.append(kind)
        return f"[REDACTED:{kind}]"


def redact(text: str) -> str:
    return Redactor().text(text)


def _secret_span(match: re.Match[str]) -> tuple[int, int] | None:
    group = "quoted" if match["quoted"] else "bare"
    name, value = match["name"], match["quoted"] or match["bare"].rstrip(".)}]")
    # In NAME=value or NAME: value, as in a shell or a compose file, the value is no expression.
    is_setting = name.isupper() and match.start(group) - match.end("name") <= 2
    if group == "bare" and not is_setting and _CODE.match(value):
        return None
    if match["sign"]:
        is_literal = group == "quoted" or is_setting or match.end("name") + 1 == match.start(group)
        is_secret = _looks_secret(name, value, is_literal)
    else:  # prose: "the password is hunter2", but not "the password is argon2-hashed"
        is_password = _PASSWORD_NAME.search(name) and " is" in match[0]
        is_secret = (
            not re.search(r"[-_ /][a-z]{3,}(?:$|[-_ /.])", value)
            and len(value) >= (7 if is_password else 20)
            and _looks_secret(name, value, is_literal=False)
        )
    return (match.start(group), match.start(group) + len(value)) if is_secret else None


def _looks_secret(name: str, value: str, is_literal: bool) -> bool:
    if _PLACEHOLDER.match(value) or "[REDACTED" in value or value.lower() == name.lower():
        return False
    is_mixed = bool(re.search(r"[A-Za-z]", value) and re.search(r"[\d!@#$%^&*+]", value))
    if _PASSWORD_NAME.search(name):
        return len(value) >= 4 and (is_literal or is_mixed)
    is_random = len(value) >= 20 and not re.search(r"[_-][a-z]{3,}$", value)
    shortest = 20 if name == "_KEY" else 8  # CACHE_KEY=users_v2
    return " " not in value and len(value) >= shortest and (is_mixed or is_random)
