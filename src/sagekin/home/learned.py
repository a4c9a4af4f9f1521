"""Reading and changing what experience has taught: procedures, policies, hypotheses, pages."""

from collections.abc import Mapping, Sequence
from typing import Any

from sagekin.actions.acts import Act
from sagekin.errors import InputError
from sagekin.home.acting import Acting
from sagekin.learning import episodes, hypotheses, notebook
from sagekin.learning.hypotheses import Hypothesis, Weighed
from sagekin.learning.notebook import Page
from sagekin.learning.policies import Policies
from sagekin.learning.procedures import induction, repertoire
from sagekin.learning.procedures.procedure import Procedure, Template
from sagekin.learning.procedures.repertoire import MAX_PROCEDURES, LearnedProcedure, Repertoire
from sagekin.record import Draft
from sagekin.record.events import is_foreign
from sagekin.record.settings import active, withdraw


class Learned(Acting):
    def procedures(self) -> list[LearnedProcedure]:
        return Repertoire(self.record).all()

    def teach(self, wording: str, steps: Sequence[tuple[str, Mapping[str, Any]]]) -> int:
        """A wording such as "archive {file}", and each step's tool and arguments."""
        from sagekin.actions.toolbox import check_args

        specs = {spec.name: spec for spec in self.tools.specs()}
        for tool, args in steps:
            if tool not in specs:
                raise InputError(f"There is no tool {tool[:100]!r}. See `sagekin tools list`.")
            check_args(tool, specs[tool].parameters, dict(args))
        return self._adopt(repertoire.taught(wording, [Template(t, dict(a)) for t, a in steps]))

    def teach_last(self) -> int:
        """Make a procedure of the last task, without waiting for it to be repeated."""
        last = episodes.tasks(self.record, 1)
        if not (last and last[0].good):
            raise InputError(
                "The last task did not succeed. Give a wording and its --step instead."
            )
        if not (procedure := induction.induced(last[0].episode)):
            raise InputError(
                "The last task's steps depended on what it read, or its request was no plain "
                "order. Give a wording and its --step instead."
            )
        return self._adopt(procedure, (last[0].seq,))

    def _adopt(self, procedure: Procedure, parents: tuple[int, ...] = ()) -> int:
        """It takes the place of any with the same wording, retired or not."""
        with self.record.writing():
            for seq, other in active(self.record, Procedure).items():
                if other.wording.lower() == procedure.wording.lower():
                    self.remove_procedure(seq)
            if len(active(self.record, Procedure)) >= MAX_PROCEDURES:
                raise InputError(f"{MAX_PROCEDURES:,} procedures is the limit. Remove one.")
            return self.record.add(Draft(procedure, "owner", parents=parents)).seq

    def remove_procedure(self, seq: int) -> None:
        """Its steps are not induced again, though they can be taught."""
        withdraw(self.record, Procedure, seq, "procedure list")

    def policies(self) -> Policies:
        return Policies(self.record)

    def hypotheses(self) -> list[Weighed]:
        return hypotheses.weighed(self.record)

    def suppose(self, claim: str, command: str, prediction: str) -> int:
        """If the claim is true, the command's output holds the prediction."""
        idea = Hypothesis("", claim.strip(), "run", {"command": command}, prediction)
        if not (idea.claim and idea.can_fail):
            raise InputError("A hypothesis needs a claim, and a check whose prediction could fail.")
        return self.record.add(Draft(idea, "owner")).seq

    def experiment(self, seq: int) -> Act:
        """Put a hypothesis's experiment to the gate. Its outcome is evidence, whenever it comes."""
        event = self.record.event(seq)
        idea = event.read(Hypothesis)
        intent = self._intent(idea.tool, idea.args, "owner", is_foreign(event.origin))
        hypotheses.tested(self.record, seq, act := self._submit(intent, [seq]))
        return act

    def pages(self) -> dict[str, int]:
        """The names in the notebook, each with the seq of its text."""
        return notebook.index(self.record)

    def page(self, name: str) -> Page:
        return notebook.find(self.record, name).read(Page)

    def write_page(self, name: str, text: str) -> int:
        """An empty text tears the page out."""
        return notebook.write(self.record, name, text, "owner")
