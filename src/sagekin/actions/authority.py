"""The gate with its law, tools and vault, over one record: the agent's own, or a warden's."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from sagekin.actions.gate import Gate, Parts
from sagekin.actions.law.lawbook import Lawbook
from sagekin.actions.seals import Owner
from sagekin.actions.toolbox import Toolbox
from sagekin.actions.tools import memory
from sagekin.actions.tools.files import paths
from sagekin.actions.tools.protocol import Place
from sagekin.record import Record
from sagekin.record.identity.vault import Vault
from sagekin.record.layout import OWNER_KEY


class Authority:
    def __init__(
        self,
        record: Record,
        vault: Vault,
        workspace: Callable[[], Path],
        handlers: Mapping[str, memory.Handler],
        own: tuple[Path, ...] = (),
        skills: Callable[[], Iterable[Path]] = tuple,
        users_home: Path | None = None,
    ) -> None:
        """`handlers` run the tools that use the agent's memory.

        `own` is kept from acts as the home is. The folders of `skills` may be read but not changed.
        """
        home = record.path.parent
        own, fixed = paths.guarded(home, *own)

        def place() -> Place:
            found = Place(workspace().resolve(), own, (*fixed, *skills()), redact=vault.redact)
            tilde = users_home or found.users_home
            return replace(found, home=own[0], today=record.clock().date(), users_home=tilde)

        owner = Owner(record, home / OWNER_KEY)
        self.vault = vault
        self.tools = Toolbox(record, vault, memory.tools(handlers), place)
        self.law = Lawbook(record, owner, self.tools.specs, place)
        parts = Parts(self.law, self.tools, vault, owner)
        self.gate = Gate(record, parts, place, has_memory=bool(handlers))
