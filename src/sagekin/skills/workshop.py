"""Changing a skill's text: proposing an edit, proving it, the owner's say, and taking it back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import msgspec

from sagekin.errors import InputError
from sagekin.governance import seals
from sagekin.governance.seals import OWNER_KEY, Owner
from sagekin.record import Draft
from sagekin.skills import cases, edits, history, lines, revisions
from sagekin.skills.cases import CASES, Bench, Case, Gain
from sagekin.skills.edits import REJECTED, Edit, RejectedError
from sagekin.skills.interactions import Failure, Interaction, Interactions, Offer, described
from sagekin.skills.lines import MEMORY, Line
from sagekin.skills.shelf import Named
from sagekin.skills.skill import FILE, Skill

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
            bench = Bench(self._record, self._carrier(), on_trial)
            found = self._failing(skill, bench, expect, reject)
            assert found.failure
            assert found.delivery
            case, offer, rejected = found.failure.case, found.offer, list[Rejection]()
            if not (offer and offer.digest == skill.sha256):
                offer = self._search(skill, bench, case, found.delivery.answer, rejected)
                if offer:
                    self._follow(found, offer)
                else:
                    self._close(skill, found, case.observation or "The answer fails its case.")
            diff = revisions.diff(skill, offer.edit.applied(skill)) if offer else ""
            return Improvement(case, offer, diff, rejected)

    def approve(self, named: Named) -> Line:
        """Apply the edit on offer, and complete its interaction's line."""
        with self._writing(named) as skill:
            found, offer, case = self._offered(skill)
            if offer.digest != skill.sha256:
                raise InputError(
                    f"{FILE} has changed since. Run `sagekin skill improve {skill.name}`."
                )
            edited = self._change(skill, offer.edit.applied(skill))
            improvement = {"change": offer.edit.change, "evidence": offer.measured.evidence}
            more = {"improvement": improvement, "measured": offer.measured}
            return self._close(
                edited, found, case.observation or "The answer fails its case.", more
            )

    def reject(self, named: Named) -> Line:
        with self._writing(named) as skill:
            found, offer, case = self._offered(skill)
            refusal = Rejection(
                offer.edit, "the owner said no", case.question, offer.measured.model
            )
            lines.append(skill.folder / REJECTED, self._censored(vars(refusal)))
            return self._close(skill, found, case.observation or "The answer fails its case.")

    def rollback(self, named: Named, to: str | None = None, reason: str = "") -> Line:
        """Bring an earlier text back. That is a new line, and the count does not go down."""
        with self._writing(named) as skill:
            old = revisions.earlier(skill, to)
            if old.skill.sha256 == skill.sha256:
                raise InputError(f"{FILE} has that text now.")
            undone = [row.strip() for row in skill.body.split("\n") if row not in old.skill.body]
            for row in undone:
                refusal = Rejection(Edit(row), "the owner rolled it back")
                lines.append(skill.folder / REJECTED, self._censored(vars(refusal)))
            change = f"Roll back to the text of {old.version} ({old.id})"
            line = {
                "deliveries": 0,
                "rolls_back_to": old.id,
                "observation": reason or change,
                "improvement": {"change": change, "evidence": reason or "The owner's decision."},
                "skill": described(skill),
            }
            restored = self._change(skill, old.skill)
            return self._append(restored, line | {"skill_after": described(restored)})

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
        bench = Bench(self._record, self._carrier(), on_trial)
        marks = {name: bench.run(body, held or every) for name, body in bodies.items()}
        current = bench.run(skill.body, held or every)
        return Evaluation(
            *(bench.model.model, bench.model.weights_sha256, history.of(skill.folder).version),
            *(len(current), bool(held)),
            {name: sum(each) for name, each in (marks | {"current": current}).items()},
            {name: Gain.between(each, current) for name, each in marks.items()},
        )

    def _failing(
        self, skill: Skill, bench: Bench, expect: Sequence[str], reject: Sequence[str]
    ) -> Interaction:
        found = self._open(skill)
        if found and found.failure and not (expect or reject):
            return found
        if expect or reject:
            asked = [line for line in lines.read(skill.folder / MEMORY) if line.get("question")]
            if not (found or asked):
                raise InputError(f"Nothing has been asked. Run `sagekin skill ask {skill.name}`.")
            question = found.attempt.question if found else str(asked[-1]["question"])
            seen = "" if found else str(asked[-1].get("observation") or "")
            case: Case | None = Case.observed(question, seen, expect, reject)
        elif found and found.delivery:
            raise InputError(
                f"Say what is wrong: `sagekin skill observe {skill.name} TEXT --expect WORDS`."
            )
        else:
            known = [each for each in cases.read(skill.folder / CASES) if not each.held_out]
            tried = [each.question for each in self._rejections(skill)]
            known.sort(key=lambda each: tried.count(each.question))
            case = next((each for each in known if bench.run(skill.body, [each]) == [False]), None)
        if case is None:
            raise InputError("No case fails. Observe a failure with --expect, and then improve it.")
        if not (found and found.delivery):
            self._ask(skill, case.question, None, None)
        found = self._open(skill)
        if not (found and found.delivery) or case.passes(found.delivery.answer):
            raise InputError(
                f"That gave no failure to mend. See `sagekin skill status {skill.name}`."
            )
        self._keep_case(skill, case)
        self._follow(found, Failure(case))
        return Interaction(
            found.seq, found.date, found.attempt, found.delivery, Failure(case), None
        )

    def _search(
        self, skill: Skill, bench: Bench, case: Case, answer: str, rejected: list[Rejection]
    ) -> Offer | None:
        others = [
            each for each in cases.read(skill.folder / CASES) if each.question != case.question
        ]
        for _ in range(TRIES):
            known = self._rejections(skill)
            tried = [each.edit for each in known if each.question == case.question]
            proposed = edits.propose(self._carrier(), skill, case, answer, tried)
            # A small model often points at a line that was right, so adding is tried too.
            forms = dict.fromkeys([proposed, Edit(proposed.new)]) if proposed else {}
            fresh = [edit for edit in forms if not any(edit.is_like(each.edit) for each in known)]
            if not fresh:
                break  # Asked the same again, it would answer the same.
            for edit in fresh:
                try:
                    return Offer(
                        edit, edits.measure(bench, skill, edit, case, others), skill.sha256
                    )
                except RejectedError as why:
                    rejected.append(Rejection(edit, str(why), case.question, bench.model.model))
                    lines.append(skill.folder / REJECTED, self._censored(vars(rejected[-1])))
        return None

    def _rejections(self, skill: Skill) -> list[Rejection]:
        try:
            return msgspec.convert(lines.read(skill.folder / REJECTED), list[Rejection])
        except msgspec.ValidationError as error:
            raise InputError(f"{skill.folder / REJECTED} is damaged: {error}.") from None

    def _offered(self, skill: Skill) -> tuple[Interaction, Offer, Case]:
        found = self._open(skill)
        if not (found and found.offer and found.failure):
            raise InputError(
                f"No edit is on offer. `sagekin skill improve {skill.name}` looks for one."
            )
        return found, found.offer, found.failure.case

    def _change(self, old: Skill, new: Skill) -> Skill:
        """The only place where SKILL.md is rewritten."""
        with self._record.writing():
            signer = Owner(self._record, self._home / OWNER_KEY).signer()
            about = self._reference(self._record.size + 1)
            self._record.add(
                Draft(seals.seal(Consent(old.sha256, new.sha256), about, signer), "owner")
            )
        revisions.keep(old)
        lines.replace(old.folder / FILE, new.text.encode())
        return new
