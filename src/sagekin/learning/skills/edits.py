"""One bounded edit to a skill: having a model propose it, and the trial that it must pass."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from sagekin.errors import InputError
from sagekin.language.words import content_terms
from sagekin.learning.skills.cases import Bench, Case
from sagekin.learning.skills.skill import Skill
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Message, Request

REJECTED = "rejected.jsonl"
MAX_LINE = 300
PROPOSAL_TOKENS = 160
TRIED_SHOWN = 4


@dataclass(frozen=True)
class Edit:
    """One line of the body replaced or, where `old` is empty, one added at its end."""

    new: str
    old: str = ""

    @property
    def change(self) -> str:
        return f"Replace {self.old!r} with {self.new!r}" if self.old else f"Add {self.new!r}"

    def is_like(self, other: "Edit") -> bool:
        return (_bare(self.old), _bare(self.new)) == (_bare(other.old), _bare(other.new))

    def applied(self, skill: Skill) -> Skill:
        end = "\r\n" if "\r\n" in skill.text else "\n"
        body = skill.body.rstrip()
        if not self.old:
            return skill.with_body(body + end + self.new + end)
        rows = body.split("\n")
        if self.old not in (bare := [row.strip() for row in rows]):
            raise InputError(f"{skill.name} no longer has the line {self.old!r}.")
        at = bare.index(self.old)
        rows[at] = rows[at].replace(self.old, self.new)
        return skill.with_body("\n".join(rows) + end)


def _bare(line: str) -> str:
    return " ".join(line.casefold().split()).strip("-*. ")


@dataclass(frozen=True)
class Measured:
    """What an edit did to the cases, on `model`. Each pair is passes before and after."""

    model: str
    weights_sha256: str | None
    earlier: tuple[int, int]
    earlier_cases: int
    held_out: tuple[int, int]
    held_out_cases: int

    @property
    def evidence(self) -> str:
        held = "there are no held-out cases"
        if self.held_out_cases:
            was, now = self.held_out
            held = f"held-out cases go from {was} to {now} of {self.held_out_cases}"
        kept = f"breaks none of {self.earlier_cases} earlier cases"
        return f"On {self.model}, it fixes its case and {kept}; {held}."


class RejectedError(Exception):
    """Says why an edit is not offered."""


def measure(bench: Bench, skill: Skill, edit: Edit, case: Case, others: Sequence[Case]) -> Measured:
    """Raises RejectedError at the first test that the edit fails, the cheapest first."""
    edited = edit.applied(skill).body
    if len(case.question) > 20 and _bare(case.question) in _bare(edit.new):
        raise RejectedError("it only quotes its case")
    if bench.run(edited, [case]) != [True]:
        raise RejectedError("it does not fix its case")
    earlier = [each for each in others if not each.held_out]
    before, after = bench.run(skill.body, earlier), bench.run(edited, earlier)
    if broken := sum(was and not now for was, now in zip(before, after, strict=True)):
        raise RejectedError(f"it breaks {broken} of the earlier cases")
    held = [each for each in others if each.held_out]
    was, now = sum(bench.run(skill.body, held)), sum(bench.run(edited, held))
    if now < was:
        raise RejectedError(f"held-out cases fall from {was} to {now} of {len(held)}")
    model, passes = bench.model, (sum(before), sum(after))
    return Measured(model.model, model.weights_sha256, passes, len(earlier), (was, now), len(held))


def _asked(rows: Sequence[str], case: Case, answer: str, tried: Sequence[str]) -> str:
    checks = [f"must have {each}" for each in case.expect]
    checks += [f"must not have {each}" for each in case.reject]
    return "\n".join(
        [
            "The assistant's rules:",
            *(f"{number}. {row}" for number, row in enumerate(rows, 1)),
            f"It was asked: {case.question}",
            f"It wrongly said: {' '.join(answer.split())[:400]}",
            f"The owner says: {case.observation or 'The answer ' + ', '.join(checks)}",
            *(f"This rule did not work, so word it another way: {each}" for each in tried),
            "Write the rule.",
        ]
    )


# The rule comes in two parts because a small model, asked for a line, just gives the right answer.
_PREFIX = prompt.stock(
    "You mend another assistant's rules. Write one rule that makes it right for all requests of "
    "the kind that it got wrong, as JSON. `when` is that kind of request, in general words with a "
    "few examples. `then` is what to do. `replaces` is the number of a rule that is wrong, or 0.",
    [
        (
            _asked(
                ["Name the kiln for each piece.", "- Mugs and bowls: kiln A."],
                Case("A floor tile", ("C",), observation="Flat work goes in kiln C."),
                "kiln A",
                [],
            ),
            '{"when":"Tiles, slabs and other flat work","then":"kiln C.","replaces":0}',
        ),
        (
            _asked(
                ["Write a label for the pot.", "Give its weight in pounds."],
                Case("Blue urn, 2 kg", ("g",), observation="We use grams."),
                "Blue urn, 4.4 lb",
                [],
            ),
            '{"when":"Every label","then":"give the weight in grams.","replaces":2}',
        ),
    ],
)


@dataclass(frozen=True)
class _Choice:
    when: str
    then: str
    replaces: int = 0


def propose(
    carrier: Carrier, skill: Skill, case: Case, answer: str, tried: Sequence[Edit]
) -> Edit | None:
    """None if the model's reply is not a bounded edit."""
    rows = [row.strip() for row in skill.body.split("\n") if row.strip()]
    parts = {"when": {"type": "string"}, "then": {"type": "string"}}
    schema = {
        "type": "object",
        "properties": parts | {"replaces": {"enum": [*range(len(rows) + 1)]}},
        "required": [*parts, "replaces"],
        "additionalProperties": False,
    }
    asked = _asked(rows, case, answer, [edit.new for edit in tried[-TRIED_SHOWN:]])
    request = Request(_PREFIX, (Message("user", prompt.plain(asked)),), PROPOSAL_TOKENS, schema)
    reply, ending = prompt.deliver(carrier, request)
    try:
        choice = msgspec.json.decode(reply, type=_Choice)
    except msgspec.DecodeError:
        return None
    then = choice.then
    for word in case.expect:  # The owner's spelling, which it tends to put in lower case.
        then = re.sub(rf"\b{re.escape(word)}\b", word.replace("\\", "\\\\"), then, flags=re.I)
    new = " ".join(f"{choice.when.strip(':. -')}: {then}".split())
    old = rows[choice.replaces - 1] if 0 < choice.replaces <= len(rows) else ""
    # It often points at a line that was right, and no case may guard that line.
    subject = set(content_terms(old))
    if len(old) > MAX_LINE or 3 * len(subject & set(content_terms(new))) < len(subject):
        old = ""
    beside = old or (rows[-1] if rows else "")
    new = (beside[:2] if beside.startswith(("- ", "* ")) else "") + new
    is_bounded = ending.finish == "stop" and len(new) <= MAX_LINE and new not in rows
    return Edit(new, old) if is_bounded else None
