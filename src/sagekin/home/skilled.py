"""An agent's skills, and the card that presents it with them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sagekin.home.folder import Folder
from sagekin.learning.skills.shelf import Named

if TYPE_CHECKING:
    from sagekin.learning.skills.progress import Progress
    from sagekin.learning.skills.publication import Publication
    from sagekin.learning.skills.workshop import Workshop
    from sagekin.record.identity.cards import Persona


class Skilled(Folder):
    @property
    def skills(self) -> "Workshop":
        from sagekin.learning.skills.workshop import Workshop

        return Workshop(self.record, self.metered)

    def skill_progress(self) -> list["Progress"]:
        from sagekin.learning.skills import progress

        skills = self.skills
        return [
            progress.of(each, skills.awaiting(each.name)) for each in skills.readable().values()
        ]

    def persona(self) -> "Persona":
        """The agent itself, as what its card is derived from."""
        from sagekin.record.identity import cards

        who = self.whoami()
        fields = {"name": who.name, "id": who.id, "system_prompt": who.persona}
        return cards.Persona.parse(cards.encoded(fields), "The agent's persona")

    def card(self) -> dict[str, Any]:
        skills = {skill.name: skill.text.encode() for skill in self.skills.readable().values()}
        return self.persona().card(skills)

    def publication(self, skill: Named, personas: Sequence[Path] = ()) -> "Publication":
        """Prepare a skill for the public, with our card or those of these persona files."""
        from sagekin.learning.skills import publication
        from sagekin.record.identity import cards

        self.skills.check_witnessed(skill)
        given = [cards.Persona.parse(cards.read(file), str(file)) for file in personas]
        today = self.record.clock().date().isoformat()
        found = self.skills.find(skill)
        return publication.prepare(found, given or [self.persona()], self.record.signer, today)
