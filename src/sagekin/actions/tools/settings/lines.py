"""Files with a setting on each line, perhaps in sections: INI, .env and most .conf files."""

import re
from collections.abc import Iterator

from sagekin.actions.tools.protocol import ToolError

_SPACE = r"[ \t\xa0]"
"""Text that was copied from a web page may have spaces that do not break."""
_LINE = re.compile(
    rf"""^{_SPACE}*+(?:\[(?P<section>[^\]\n]++)\]|(?:export )?"""
    rf"""(?P<key>\w[\w .\[\]-]{{0,100}}?(?={_SPACE}*+=)|\w[\w.-]*+)"""
    rf"""(?P<sign>{_SPACE}*+[=:]{_SPACE}*+|{_SPACE}++)(?P<value>"(?:[^"\\]|\\.)*+"|'[^']*+'"""
    rf"""|(?:[^\s;]|;(?=\S)|{_SPACE}++(?![#;]|\r?$))*+))""",
    re.M,
)


def values(text: str) -> dict[str, str]:
    return {key: _unquoted(line["value"]) for key, line in _lines(text) if line["key"]}


def changed(text: str, key: str, value: str) -> str:
    if not value.isprintable():
        raise ToolError("A value in that file is one line.")
    lines = list(_lines(text))
    settings = [line for _, line in lines if line["key"]]
    sign = settings[-1]["sign"] if settings else "="
    # Other programs would keep the quotes that a shell needs.
    is_shell = sign == "=" and all(line["key"] and line["key"].isupper() for _, line in lines)
    if same := [line for name, line in lines if name == key and line["key"]]:
        start, stop = same[-1].span("value")  # The last is the one in force.
        old = same[-1]["value"]
        return text[:start] + _written(value, old[:1], is_shell) + text[stop:]
    sections = [name for name, line in lines if line["section"]]
    section = max((name for name in sections if key.startswith(f"{name}.")), key=len, default="")
    line_end = "\r\n" if "\r\n" in text else "\n"
    name, heading = key.removeprefix(f"{section}."), ""
    if sections and not section:
        new, _, name = key.rpartition(".")
        if not new:
            raise ToolError(f"Say which section {key} goes in, as in {sections[0]}.{key}.")
        heading = f"{line_end}[{new}]{line_end}"
    inside = [line for each, line in lines if section and f"{each}.".startswith(f"{section}.")]
    end = re.compile(r"\r?\n|\Z").search(text, inside[-1].end() if inside else len(text.rstrip()))
    assert end
    before = re.match(r"[ \t]*(?:export )?", (inside or settings)[-1][0]) if settings else None
    entry = f"{heading}{before[0] if before else ''}{name}{sign}{_written(value, '', is_shell)}"
    return text[: end.start()] + line_end * bool(text.strip()) + entry + text[end.start() :]


def _lines(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    section = ""
    for line in _LINE.finditer(text):
        section = line["section"] or section
        yield ".".join(filter(None, [section, line["key"]])), line


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] in "'\"" else value


def _written(value: str, quote: str, is_shell: bool) -> str:
    """A shell may read a file of NAME=value lines, so there a value is kept from running."""
    if quote == '"' and not re.search(r'["\\$`]', value):
        return f'"{value}"'
    needs_quotes = is_shell and re.search(r"""[\s$`;&|<>()#"\\]""", value)
    if "'" not in value and (quote in {"'", '"'} or needs_quotes):
        return f"'{value}'" if quote == "'" or re.search(r'["\\$`]', value) else f'"{value}"'
    return (
        '"{}"'.format(re.sub(r'(["\\$`])', r"\\\1", value))
        if needs_quotes or quote == "'"
        else value
    )
