"""What a message plainly holds by its syntax: a file's name, an address, a command or a sum."""

import re

READ_CHARACTERS = 2000

_ADDRESS = re.compile(
    r"\b(?:https?://|www\.)\S+|\S+@\S+|\b[\w.-]+\.(?:com|org|net|io|dev)\b\S*", re.I
)
_PATH = re.compile(
    r"[\w*-]\.(?-i:[a-z][a-z0-9]{1,4}|[A-Z][A-Z0-9]{1,4})\b"  # Not "Dr.Smith".
    r"|(?:^|\s)(?:~|\.\.?)?/\w|(?:^|\s)\.[a-z]{2}|\w/(?:\s|$|[.,])",
    re.I,
)
_SUM = re.compile(r"\d\s*[+*×÷^]\s*\(?\d|\d\s[-/x]\s\d")
_FILE_NAME = re.compile(r"[\w-]+\.[a-z][a-z0-9]{1,4}\b", re.I)


def has_path(text: str) -> bool:
    return bool(_PATH.search(_ADDRESS.sub(" ", _ends(text))))


def has_url(text: str) -> bool:
    return any("@" not in each for each in _ADDRESS.findall(_ends(text)))


def has_command(text: str) -> bool:
    return bool(re.search(r"`[^`]+`", _ends(text)))


def has_sum(text: str) -> bool:
    return bool(_SUM.search(_ends(text)))


def file_names(text: str) -> list[str]:
    return _FILE_NAME.findall(_ADDRESS.sub(" ", _ends(text)))


def _ends(text: str) -> str:
    half = READ_CHARACTERS // 2
    return text.strip() if len(text) <= READ_CHARACTERS else text[:half] + text[-half:]
