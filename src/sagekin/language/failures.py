"""Finding the command in an English question about why it fails."""

import re

_ASKS_WHY = re.compile(
    r"\b(?:why|investigate)(?: (?:does|did|is|has|wo|will|can)(?:n?'t)?)? "
    r"(?:(?:the command |running )?`(?P<command>[^`]+)`|it|that|this|(?:the|that|this) command)"
    r"(?: (?:always|still|just|now|not|keeps?|kept|is|has|does|did|will|\w+n't))*"
    r" (?:(?:give|giving|throw|throwing|raise|exit with) (?:an|this) )?"
    r"(?:fail|crash|error|break|broke|(?P<works>work|run|start))",
    re.I,
)
_NEGATED = re.compile(r"\bnot\b|n't\b", re.I)
_HANDS_OFF = re.compile(
    r"\b(?:do not|don'?t|never|without|no need to) (?:\w+ )?(?:re-?)?(?:run|execut|try|touch)", re.I
)


def command_asked_about(text: str) -> str | None:
    """The quoted command in "Why does `make` fail?", or an empty string for "Why did it fail?".

    None for any other message, and for one that says not to run anything.
    """
    text = text.replace("’", "'")
    asked = _ASKS_WHY.search(text[:1000])
    if not asked or _HANDS_OFF.search(text) or (asked["works"] and not _NEGATED.search(asked[0])):
        return None
    return asked["command"] or ""
