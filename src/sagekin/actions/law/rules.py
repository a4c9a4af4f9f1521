"""The owner's rules as events, and the Cedar for one that is said in plain words."""

import os
import re
import shlex
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import PurePath
from typing import ClassVar, Literal

from sagekin.actions.acts import MAX_RATE, MEMBER
from sagekin.actions.tools import web
from sagekin.actions.tools.broker import PUBLISH
from sagekin.actions.tools.files import paths
from sagekin.actions.tools.protocol import Place
from sagekin.errors import InputError
from sagekin.record import Record

Stance = Literal["allow", "ask", "forbid"]
FILE_VERBS = ("read", "write", "delete")
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_SPAN = (
    r"(\d{1,6}(?:\.\d+)?) *(s(?:ec(?:ond)?)?|m(?:in(?:ute)?)?|h(?:ou)?r?|d(?:ay)?|w(?:eek)?)s? *"
)
SIMPLE = re.compile(r"""(?:[\w@%+=:,./*? -]|'[^']*'|"[^"$`\\]*")+""")
"""A command that is one program and its arguments."""
MAX_SPAN = timedelta(days=3650)
MAX_DOUBLE_STARS = 5
"""In one path, that may stand for no folder. Each doubles the rule's Cedar."""


@dataclass(frozen=True)
class Rule:
    """An addition to the law. `what` and `target` are a plain rule's words, or a file's name."""

    KIND: ClassVar[str] = "rule"
    stance: Stance | Literal["preset", "file"]
    what: str
    target: str = ""
    cedar: str = ""
    until: datetime | None = None
    terms: str = ""
    signature: str = ""

    @property
    def says(self) -> str:
        return " ".join(filter(None, [self.stance, self.what, self.target, self.terms]))

    @property
    def patterns(self) -> list[str]:
        """The paths that a file rule names. Its Cedar has the last word on what a ** covers."""
        return [
            each
            for each in _readings(self.target)
            if each == self.target or _quoted(each) in self.cedar
        ]


@dataclass(frozen=True)
class Repeal:
    KIND: ClassVar[str] = "repeal"
    rule: int
    signature: str = ""


@dataclass(frozen=True)
class SocietyLaw:
    """The newest is in force, with its rules by their entries in the ledger.

    It can only restrict, so it needs no signature of the owner's.
    """

    KIND: ClassVar[str] = "society-law"
    name: str = ""
    rules: dict[int, Rule] = field(default_factory=dict)


def unrepealed(record: Record) -> list[int]:
    """The seqs of rules that no repeal names, whether or not their time has run out."""
    repealed = {event.read(Repeal).rule for page in record.pages(Repeal.KIND) for event in page}
    return [e.seq for page in record.pages(Rule.KIND) for e in page if e.seq not in repealed]


def span(text: str) -> timedelta:
    """As in 2h, 90 minutes or 1h30m."""
    if re.fullmatch(f"(?:{_SPAN})+", spelled := text.strip().lower()):
        seconds = sum(float(n) * _UNITS[unit[0]] for n, unit in re.findall(_SPAN, spelled))
        if 0 < seconds <= MAX_SPAN.total_seconds():
            return timedelta(seconds=seconds)
    raise InputError(f"{text!r} is not a length of time up to ten years, such as 30m, 2h or 7d.")


@dataclass(frozen=True)
class Terms:
    """What narrows or widens a plain rule. `lasting` is a span such as 2h."""

    lasting: str | None = None
    per_hour: int | None = None
    even_tainted: bool = False
    members: bool = False
    """It is for the members of the agent's society, and for them alone."""


def plain(
    stance: Stance, what: str, target: str, terms: Terms, place: Place, now: datetime
) -> Rule:
    """`what` is read, write, delete, run, fetch, or a tool's name, in which * is a wildcard."""
    if stance != "allow" and (terms.even_tainted or terms.per_hour):
        raise InputError("--even-tainted and --per-hour go with `law allow` only.")
    doing = _doing(stance, what)
    if what == "delete" and target and stance != "allow":
        doing += " || resource.removed"  # Or it could be moved out of the rule, and deleted there.
    if what in FILE_VERBS and not target:
        target = "." if stance == "allow" else "/"
    if not target:
        tests = list[str]()
    elif what == "run":
        target, tests = _command(stance, target)
    elif what == "fetch":
        target, tests = _host(target)
    elif what == PUBLISH:
        tests = _topic(stance, target)
    else:
        target, tests = _path(stance, target, place)
    tests.insert(0, doing)

    until, said = (now + span(terms.lasting) if terms.lasting is not None else None), []
    if until:
        tests.append(f"context.now < {int(until.timestamp())}")
        said.append(f"until {until:%Y-%m-%d %H:%M}")
    if terms.per_hour is not None:
        if not 0 < terms.per_hour <= MAX_RATE:
            raise InputError(f"--per-hour is from 1 to {MAX_RATE:,}.")
        tests.append(f"context.uses_last_hour < {terms.per_hour}")
        said.append(f"{terms.per_hour} times an hour")
    said += ["even when tainted"] * terms.even_tainted
    if terms.members:
        tests.append(f"principal == Asker::{_quoted(MEMBER)}")
        said.append("for members")

    lines = ["@even_tainted"] * (terms.even_tainted or terms.members) + ["@members"] * terms.members
    lines.append(f"{'permit' if stance == 'allow' else 'forbid'} (principal, action, resource)")
    lines += [f"when {{ {test} }}" for test in tests]
    lines += ["unless { context.approved }"] * (stance == "ask")
    return Rule(stance, what, target, "\n".join(lines) + ";\n", until, ", ".join(said))


def _doing(stance: Stance, what: str) -> str:
    """To be let change is to be let read. To be kept from writing is to be kept from deleting."""
    if what not in FILE_VERBS:
        return f"context.tool like {_quoted(what)}"
    implied = {"allow": "read"}.get(stance, "delete")
    actions = (
        [what, implied] if what == "write" or (what, stance) == ("delete", "allow") else [what]
    )
    return f"action in [{', '.join(f'Action::{_quoted(action)}' for action in actions)}]"


def _path(stance: Stance, text: str, place: Place) -> tuple[str, list[str]]:
    """A ban that begins with * holds in every folder, such as another agent's project."""
    path = paths.resolved(f"/{text}" if stance != "allow" and text[0] == "*" else text, place)
    for part in (path, *path.parents):
        if re.search(r"\?|\{.*,.*\}", part.name) and not os.path.lexists(part):
            raise InputError(
                f"Only * is a wildcard in a rule, and nothing is named {part.name!r}. "
                "Use * in place of ?, and a rule for each choice in {a,b}."
            )
    covered = [each for one in _readings(str(path)) for each in (one, f"{one.rstrip('/')}/*")]
    return str(path), [" || ".join(f"resource.path like {_quoted(each)}" for each in covered)]


def _readings(path: str) -> list[str]:
    """With and without each **/, which also stands for no folder at all."""
    first, *rest = re.split(r"(?<=/)\*\*/", path, maxsplit=MAX_DOUBLE_STARS)
    found = [first]
    for piece in rest:
        found = [start + between + piece for start in found for between in ("**/", "")]
    return found


def _topic(stance: Stance, text: str) -> list[str]:
    """As in MQTT, + is one level, and a last # is any number of them, or none.

    Cedar cannot count levels beside a # or a *. There a grant errs narrow, and a ban wide.
    """

    def like(pattern: str) -> str:
        filters = dict.fromkeys([pattern, pattern.removesuffix("/#")])
        quoted = (_quoted(re.sub("[+#]", "*", each)) for each in filters)
        return " || ".join(f"resource.topic like {each}" for each in quoted)

    if stance != "allow" and re.search("[#*]", text):
        return [like(text)]
    counted = text.rstrip("+/#*") if text.endswith(("#", "*")) else text
    deeper = (f"{text[:at]}+/{text[at:]}" for at, sign in enumerate(counted) if sign == "+")
    return [like(text), *(f"!({like(each)})" for each in deeper)]


def _host(text: str) -> tuple[str, list[str]]:
    """A host with no port covers every port. *.example.org covers its subdomains."""
    if text == "*":
        return text, []
    wild = "*." if text.startswith("*.") else ""
    url = web.address(text.removeprefix(wild))
    if url.raw_path != b"/":
        raise InputError(f"A rule covers a whole host, so name just that: {url.host}")
    host, port = web.server_of(url)
    tests = [f"resource.host like {_quoted(wild + host)}"]
    if re.search(r":\d+/?$", text):
        return f"{wild}{host}:{port}", [*tests, f"resource.port == {port}"]
    return wild + host, tests


def _command(stance: Stance, text: str) -> tuple[str, list[str]]:
    """A grant covers simple commands that begin so. A ban covers any that has all the words."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"Cannot read the command {text!r}: {error}.") from None
    if stance == "allow":
        if not SIMPLE.fullmatch(text):
            raise InputError(
                "A grant covers one program and its first arguments, with no pipe or list."
            )
        start = shlex.join(words)
        pattern = _quoted(start).replace("*", r"\*")[:-1] + ' *"'
        begins = f"resource.command == {_quoted(start)} || resource.command like {pattern}"
        return start, ["resource.simple", begins]
    names = [PurePath(word).name for word in re.findall(r"[\w.+/-]+", text)]
    return " ".join(names), [f"resource.programs.containsAll([{', '.join(map(_quoted, names))}])"]


def _quoted(text: str) -> str:
    """A Cedar string. After `like`, each * in it is a wildcard."""
    if re.search("[\ud800-\udfff]", text):
        raise InputError("A rule must be valid text. Use UTF-8.")
    escaped = re.sub(r'["\\\x00-\x1f\x7f]', lambda found: f"\\u{{{ord(found[0]):x}}}", text)
    return f'"{escaped}"'
