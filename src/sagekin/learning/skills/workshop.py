"""Changing a skill's text: proposing an edit, proving it, the owner's say, and taking it back."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import msgspec

from sagekin.actions import seals
from sagekin.actions.seals import Owner
from sagekin.errors import InputError
from sagekin.learning.skills import cases, edits, history, lines, revisions
from sagekin.learning.skills.cases import CASES, Bench, Case, Gain
from sagekin.learning.skills.edits import REJECTED, Edit, RejectedError
from sagekin.learning.skills.events import Failure, Interaction, Offer, described
from sagekin.learning.skills.interactions import Interactions
from sagekin.learning.skills.lines import MEMORY, Line
from sagekin.learning.skills.shelf import Named
from sagekin.learning.skills.skill import FILE, Skill
from sagekin.record import Draft
from sagekin.record.layout import OWNER_KEY

TRIES = 3
Progress = Callable[[], object]


@dataclass(frozen=True)
class Consent:
    """The owner's signature on a change of text, from one hash to another."""

    KIND: ClassVar[str] = "skill-consent"
    before: str
    after: str
    signature: str = ""


@dataclass(frozen=True)
class Rejection:
    edit: Edit
    why: str
    question: str = ""
    model: str = ""
    """The one that it failed on. Without one, the owner refused it."""

    def rules_out(self, edit: Edit) -> bool:
        """Words that the owner refused are refused wherever they would go."""
        return self.edit.is_like(edit if self.model else Edit(edit.new, self.edit.old))


@dataclass(frozen=True)
class Improvement:
    """`offer` awaits the owner. With none, every edit tried is in `rejected`."""

    case: Case
    offer: Offer | None
    diff: str
    rejected: list[Rejection]


@dataclass(frozen=True)
class Evaluation:
    """`passed` and `gains` are by `none`, `previous` and `current`, whose gains they are."""

    model: str
    weights_sha256: str | None
    version: str
    cases: int
    held_out: bool
    passed: dict[str, int]
    gains: dict[str, Gain]


class Workshop(Interactions):
    """An agent's skills, as `Agent.skills`. A skill is given by its name or its folder."""

    def improve(
        self,
        named: Named,
        *,
        expect: Sequence[str] = (),
        reject: Sequence[str] = (),
        on_trial: Progress = lambda: None,
    ) -> Improvement:
        """Look for one edit that mends a failure and harms nothing. SKILL.md is not touched.

        The failure is the open one, else the last line's given these checks, else a failing case.
        """
        with self._writing(named) as skill:
            bench, found = (
                Bench(self._record, self._carrier(), skill.folder, on_trial),
                self._open(skill),
            )
            case = self._failing(skill, found, bench, expect, reject)
            if bench.run(skill.body, [case]) == [True]:
                raise InputError("The skill passes that case as it stands. Observe it as right.")
            self._keep_case(skill, case)
            if found and found.delivery and found.failure != Failure(case):
                self._follow(found.seq, Failure(case))
            offer, rejected = found and found.offer, list[Rejection]()
            if not (offer and offer.digest == _digest(skill)):
                offer = self._search(skill, bench, case, rejected)
            if not offer:
                if found:
                    self._close(skill)
                return Improvement(case, None, "", rejected)
            if not (found and found.delivery):
                # An improvement belongs to an interaction, so only one that is found makes one.
                self._ask(skill, case.question, None, None)
                if not (found := self._open(skill)):
                    raise InputError("The answer was cut off. Run `skill improve` again.")
                self._follow(found.seq, Failure(case))
            self._follow(found.seq, offer)
            return Improvement(
                case, offer, revisions.diff(skill, offer.edit.applied(skill)), rejected
            )

    def approve(self, named: Named, *, shown: str | None = None) -> Line:
        """Apply the edit on offer, and complete its interaction's line.

        With `shown`, the diff that the owner saw, it applies no other edit.
        """
        with self._writing(named) as skill:
            offer = self._offered(skill, shown)[1]
            if offer.digest != _digest(skill):
                raise InputError(
                    f"{FILE} or a case has changed since the trial. Run `sagekin skill improve "
                    f"{skill.name}` again."
                )
            improvement = {"change": offer.edit.change, "evidence": offer.measured.evidence}
            with self._changing(skill, edited := offer.edit.applied(skill)):
                return self._close(edited, improvement=improvement, measured=offer.measured)

    def reject(self, named: Named, *, shown: str | None = None) -> Line:
        with self._writing(named) as skill:
            found, offer = self._offered(skill, shown)
            self._keep(skill, Rejection(offer.edit, "the owner said no", found.attempt.question))
            return self._close(skill)

    def rollback(self, named: Named, to: str | None = None, reason: str = "") -> Line:
        """Bring an earlier text back. That is a new line, and the count does not go down."""
        with self._writing(named) as skill:
            old = revisions.earlier(skill, to)
            if old.skill.sha256 == skill.sha256:
                raise InputError(f"{FILE} has that text now.")
            if found := self._open(skill):
                raise InputError(f"An interaction is open. Run `skill {found.awaits}` first.")
            change = f"Roll back to the text of {old.version} ({old.id})"
            line = {
                "deliveries": 0,
                "rolls_back_to": old.id,
                "observation": reason or change,
                "improvement": {"change": change, "evidence": reason or "The owner's decision."},
                "skill": described(skill),
            }
            with self._changing(skill, old.skill):
                appended = self._append(old.skill, line | {"skill_after": described(old.skill)})
            for row in set(skill.body.splitlines()) - set(old.skill.body.splitlines()):
                self._keep(skill, Rejection(Edit(row.strip()), "the owner rolled it back"))
            return appended

    def evaluate(
        self,
        named: Named,
        *,
        against: str | None = None,
        file: Path | None = None,
        on_trial: Progress = lambda: None,
    ) -> Evaluation:
        """Compare no skill, an earlier text and this one, on the held-out cases or on a file's."""
        skill = self.find(named)
        every = cases.read(file or skill.folder / CASES)
        held = every if file else [case for case in every if case.held_out]
        if not every:
            raise InputError(
                f"There are no cases. Add some with `sagekin skill case {skill.name}`."
            )
        bodies = {"none": ""}
        if against or len(revisions.revisions(skill)) > 1:
            bodies["previous"] = revisions.earlier(skill, against).skill.body
        bench = Bench(self._record, self._carrier(), skill.folder, on_trial)
        marks = {name: bench.run(body, held or every) for name, body in bodies.items()}
        current = bench.run(skill.body, held or every)
        return Evaluation(
            *(bench.model.model, bench.model.weights_sha256, history.of(skill.folder).version),
            *(len(current), bool(held)),
            {name: sum(each) for name, each in (marks | {"current": current}).items()},
            {name: Gain.between(each, current) for name, each in marks.items()},
        )

    def _failing(
        self,
        skill: Skill,
        found: Interaction | None,
        bench: Bench,
        expect: Sequence[str],
        reject: Sequence[str],
    ) -> Case:
        if expect or reject:
            asked = [line for line in lines.read(skill.folder / MEMORY) if line.get("question")]
            if found:
                seen = found.failure.case.observation if found.failure else ""
                return Case.observed(found.attempt.question, seen, expect, reject)
            if not asked:
                raise InputError(f"Nothing has been asked. Run `sagekin skill ask {skill.name}`.")
            question, seen = str(asked[-1]["question"]), str(asked[-1].get("observation") or "")
            return Case.observed(question, seen, expect, reject)
        if found and found.failure:
            return found.failure.case
        if found and found.delivery:
            raise InputError(
                f"Say what is wrong: `sagekin skill observe {skill.name} TEXT --expect WORDS`."
            )
        tried = [each.question for each in self._rejections(skill)]
        known = (each for each in cases.read(skill.folder / CASES) if not each.held_out)
        for case in sorted(known, key=lambda each: tried.count(each.question)):
            if bench.run(skill.body, [case]) == [False]:
                return case
        raise InputError("No case fails. Observe a failure with --expect, and then improve it.")

    def _search(
        self, skill: Skill, bench: Bench, case: Case, rejected: list[Rejection]
    ) -> Offer | None:
        every, answer = (
            cases.read(skill.folder / CASES),
            bench.trial(skill.body, case.question).answer,
        )
        others = [each for each in every if each.question != case.question]
        for _ in range(TRIES):
            known = self._rejections(skill)
            tried = [each.edit for each in known if each.question in {case.question, ""}]
            proposed = edits.propose(self._carrier(), skill, case, answer, tried)
            # A replacement that failed may do as an addition, which keeps the line that it took.
            forms = [*filter(None, [proposed]), *(Edit(each.new) for each in tried if each.old)]
            fresh = (edit for edit in forms if not any(each.rules_out(edit) for each in known))
            if not (edit := next(fresh, None)):
                break  # Asked the same again, it would answer the same.
            try:
                return Offer(edit, edits.measure(bench, skill, edit, case, others), _digest(skill))
            except RejectedError as why:
                rejected.append(Rejection(edit, str(why), case.question, bench.model.model))
                self._keep(skill, rejected[-1])
        return None

    def _keep(self, skill: Skill, rejection: Rejection) -> None:
        lines.append(skill.folder / REJECTED, self._censored(vars(rejection)))

    def _rejections(self, skill: Skill) -> list[Rejection]:
        try:
            return msgspec.convert(lines.read(skill.folder / REJECTED), list[Rejection])
        except msgspec.ValidationError as error:
            raise InputError(f"{skill.folder / REJECTED} is damaged: {error}.") from None

    def _offered(self, skill: Skill, shown: str | None) -> tuple[Interaction, Offer]:
        if not ((found := self._open(skill)) and found.offer):
            raise InputError(
                f"No edit is on offer. `sagekin skill improve {skill.name}` seeks one."
            )
        if shown is not None and shown != revisions.diff(skill, found.offer.edit.applied(skill)):
            raise InputError("Another edit is on offer now. Look at that one first.")
        return found, found.offer

    @contextmanager
    def _changing(self, old: Skill, new: Skill) -> Iterator[None]:
        """The only place where SKILL.md is rewritten. It is put back unless a line is appended."""
        with self._record.writing():
            signer = Owner(self._record, self._home / OWNER_KEY).signer()
            about = f"{self._record.name}#{self._record.size + 1}"
            consent = seals.seal(Consent(old.sha256, new.sha256), about, signer)
            self._record.add(Draft(consent, "owner"))
        revisions.keep(old)
        recorded = lines.content(old.folder / MEMORY)
        lines.replace(old.folder / FILE, new.text.encode())
        try:
            yield
        finally:
            if lines.content(old.folder / MEMORY) == recorded:
                lines.replace(old.folder / FILE, old.text.encode())


def _digest(skill: Skill) -> str:
    """Of all that a trial's verdict rests on."""
    return hashlib.sha256(skill.text.encode() + lines.content(skill.folder / CASES)).hexdigest()
