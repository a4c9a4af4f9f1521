"""The causes of a failure that code can see in the files which a command touches."""

import difflib
import json
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from shlex import quote

from sagekin.actions.tools.files import paths
from sagekin.language import marks
from sagekin.turn.plans.chores.routing import nearby

LIKELY, POSSIBLE = 0.9, 0.4
"""First guesses, for what the failure's own output names, and for what only a file names."""
NEAR = 0.75
MOST_WORDS = 400
_WORD = re.compile(
    r"""(?<![\w./$-])(?:\./)?(\.?\w[\w./-]*+)(?!\()|["']([\w./-]+(?: [\w./-]+)+)["']"""
)
_VARIABLE = re.compile(r"""(?:\$\{?|environ\W+(?:get\W+)?|getenv\W+)([A-Z][A-Z0-9_]{2,})\b""")
_SET_BY_THE_SHELL = {"HOME", "PATH", "PWD", "LANG", "IFS", "RANDOM", "LINENO", "BASH_SOURCE"}


@dataclass(frozen=True)
class Suspect:
    kind: str
    cause: str
    repair: str
    """A shell command. Empty if it cannot be mended without knowing more."""
    guess: float = LIKELY


def words_in(text: str) -> list[str]:
    """Those that could be a path inside the workspace."""
    found = (word.rstrip("./") or quoted for word, quoted in _WORD.findall(text))
    return [each for each in dict.fromkeys(found) if ".." not in each and each[0] != "/"][
        :MOST_WORDS
    ]


def files_named(text: str, workspace: Path) -> list[str]:
    names = [*words_in(text), *["Makefile", "makefile"] * ("make" in text.split())]
    names += [f"{each}.py" for each in re.findall(r"\b(?:import|from|-m) (\w+)", text)]
    return [each for each in names if os.path.isfile(workspace / each)]  # noqa: PTH113


def suspects(command: str, output: str, read: Mapping[str, str], workspace: Path) -> list[Suspect]:
    """`read` is the text of each file that the law has let it read."""
    whole = "\n".join([command, output, *read.values()])
    found = [
        each for name, text in read.items() for each in _in_a_file(name, text, output, workspace)
    ]
    around = nearby(workspace)
    for word in words_in(whole):
        with suppress(OSError):
            found += _about_a_path(word, workspace, around, LIKELY if word in output else POSSIBLE)
    for name in dict.fromkeys(_VARIABLE.findall(whole)):
        if name not in _SET_BY_THE_SHELL and not re.search(rf"\b{name}(?: ?[:?]?=|:-| in )", whole):
            cause = f"The environment variable {name} is not set"
            guess = LIKELY if name in output else POSSIBLE
            found.append(Suspect("variable", cause, f"export {name}=1", guess))
    return list(dict.fromkeys(found))


def _in_a_file(name: str, text: str, output: str, workspace: Path) -> Iterator[Suspect]:
    head, it = paths.head_of(workspace / name), quote(name)
    if b"\r\n" in head:
        cause = f"{name} has Windows line endings (CRLF)"
        yield Suspect("line endings", cause, rf"sed -i 's/\r$//' {it}")
    if head.startswith(b"\xef\xbb\xbf"):
        cause = f"{name} begins with a byte order mark (BOM)"
        yield Suspect("byte order mark", cause, rf"sed -i '1s/^\xef\xbb\xbf//' {it}")
    if f"{name}: Permission denied" in output and not os.access(workspace / name, os.X_OK):
        yield Suspect("permission", f"{name} is not executable", f"chmod +x {it}")
    if name.lower().endswith("makefile") and re.search(r"(?m)^ +\S", text):
        cause = f"{name} indents a recipe with spaces, where make needs a tab"
        yield Suspect("tabs", cause, rf"sed -i 's/^  */\t/' {it}")
    if name.endswith(".py") and (module := name.removesuffix(".py")) in sys.stdlib_module_names:
        cause = f"The local file {name} shadows Python's own module {module}"
        yield Suspect("shadow", cause, f"mv {it} my_{it}", POSSIBLE)
    if name.endswith(".json") and (fault := _fault_in_json(text)):
        yield Suspect("syntax", f"{name} is not valid JSON {fault}", "")
    if name.endswith(".csv") and (header := text.partition("\n")[0]).count(";") > header.count(","):
        yield Suspect("separator", f"{name} is separated by semicolons", f"sed -i 's/;/,/g' {it}")
    if name.endswith((".lock", ".pid")):
        yield Suspect("lock", f"A stale lock file, {name}, was left behind", f"rm {it}")
    elif not head.strip():
        yield Suspect("empty", f"{name} is empty", "")


def _fault_in_json(text: str) -> str:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        before = " ".join(text[: error.pos + 1].split())[-30:]
        return f"at the end of `{before}`"
    except RecursionError:
        pass
    return ""


def _about_a_path(
    word: str, workspace: Path, around: Sequence[Path], guess: float
) -> Iterator[Suspect]:
    path, named = workspace / word, PurePosixPath(word)
    if path.is_symlink() and not path.exists():
        yield Suspect("link", f"{word} is a broken link to {path.readlink()}, which is missing", "")
    elif path.exists() or not ("/" in word or marks.has_path(word)):
        return
    elif near := _near(named, workspace):
        how = "letter case" if near.casefold() == word.casefold() else "spelling"
        cause = f"{word} does not exist, but {near} does: the names differ in {how}"
        folder = "" if path.parent.exists() else f"mkdir -p {quote(str(named.parent))} && "
        yield Suspect("name", cause, f"{folder}cp -a {quote(near)} {quote(word)}", guess)
    elif alike := next((e for e in around if _differs_in_case(e.name, word)), None):
        cause = f"{word} does not exist, but {alike} does: the names differ in letter case"
        yield Suspect("name", cause, f"cp -a {quote(str(alike))} {quote(str(alike.parent / word))}")
    elif not path.parent.exists():
        cause = f"The folder {named.parent} does not exist"
        yield Suspect("folder", cause, f"mkdir -p {quote(str(named.parent))}", guess)
    elif guess == LIKELY:
        yield Suspect("file", f"{word} does not exist", f"touch {quote(word)}", POSSIBLE)


def _differs_in_case(one: str, other: str) -> bool:
    return one != other and one.casefold() == other.casefold()


def _near(named: PurePosixPath, workspace: Path) -> str:
    """The path that is there, if each of its parts is nearly the one that was written."""
    found = Path()
    for part in named.parts:
        there = {each.name.casefold(): each.name for each in (workspace / found).iterdir()}
        if not (close := difflib.get_close_matches(part.casefold(), there, 1, NEAR)):
            return ""
        found /= there[close[0]]
    return str(found)
