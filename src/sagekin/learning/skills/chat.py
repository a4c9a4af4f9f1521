"""A correction in ordinary chat, as a failed interaction in the loop of the skill that answered."""

import hashlib
from dataclasses import dataclass

import msgspec

from sagekin.errors import SagekinError
from sagekin.language.words import is_in
from sagekin.learning.skills import cases, revisions
from sagekin.learning.skills.cases import Case
from sagekin.learning.skills.events import Attempt, Delivery, Failure, described
from sagekin.learning.skills.interactions import Interactions
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, CarrierInfo, Ending
from sagekin.record import Draft

CHARACTERS, TOKENS = 400, 40
EXPECTING = prompt.stock(
    "An answer was wrong, and the user corrects it. Copy from the correction the fewest words that "
    "a right answer must have. If it does not say what is right, give nothing.",
    [
        (f"Answer: {answer}\nCorrection: {said}", msgspec.json.encode({"right": right}).decode())
        for answer, said, right in [
            ("KILN A", "No, anything with gold lustre belongs in KILN C.", "KILN C"),
            ("Fire it to cone 6.", "that's just wrong", ""),
            ("Stoneware", "not stoneware, it should have said porcelain", "porcelain"),
        ]
    ],
)


@dataclass(frozen=True)
class Answered:
    skill: str
    sha256: str
    """Of the skill's text at the time."""
    answer: str
    ending: Ending
    carrier: CarrierInfo
    limit: int


def case_from(
    carrier: Carrier, question: str, answer: str, correction: str
) -> tuple[Case | None, list[Ending]]:
    """None unless the correction itself has words that the answer lacked."""
    asked = f"Answer: {answer[:CHARACTERS]}\nCorrection: {correction[:CHARACTERS]}"
    found, ending = prompt.filled_in(carrier, EXPECTING, asked, {"right": prompt.STRING}, TOKENS)
    right = found["right"].strip(" ./")
    if not (right and is_in(right, correction)):
        return None, [ending]
    case = Case(question, (right,), observation=correction)
    return None if case.passes(answer) else case, [ending]


class Cases(Interactions):
    def failed(self, answered: Answered, case: Case, parents: tuple[int, ...]) -> bool:
        """Whether it was kept. It is not if the skill has changed, or an interaction is open."""
        try:
            with self._writing(answered.skill) as skill:
                if skill.sha256 != answered.sha256 or self._open(skill):
                    return False
                self._keep_case(skill, case)
                revisions.keep(skill)
                system = cases.messages(skill.body, "")[0].content
                attempt = Attempt(
                    *(str(skill.folder), case.question, answered.limit, "It was asked in a chat."),
                    *(
                        described(skill),
                        answered.carrier,
                        hashlib.sha256(system.encode()).hexdigest(),
                    ),
                )
                seq = self._record.add(Draft(attempt, "owner", parents=parents)).seq
                self._follow(seq, Delivery(answered.answer, answered.ending))
                self._follow(seq, Failure(case))
        except SagekinError:  # The chat goes on. `skill list` names a skill that is broken.
            return False
        return True
