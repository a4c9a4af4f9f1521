"""The gate with its law, tools and vault, over one record: the agent's own, or a warden's."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from sagekin.governance.gate import Gate, Parts
from sagekin.governance.lawbook import Lawbook
from sagekin.governance.seals import OWNER_KEY, Owner
from sagekin.governance.toolbox import Toolbox
from sagekin.record import Record
from sagekin.record.identity.vault import Vault
from sagekin.tools import inward, paths
from sagekin.tools.protocol import Place


class Authority:
    def __init__(
        self,
        record: Record,
        vault: Vault,
        workspace: Callable[[], Path],
        memory: Mapping[str, inward.Handler],
        own: tuple[Path, ...] = (),
        skills: Callable[[], Iterable[Path]] = tuple,
    ) -> None:
        """`memory` runs the tools that use the agent's memory.

        `own` is kept from acts as the home is. The folders of `skills` may be read but not changed.
        """
        home = record.path.parent
        own, fixed = paths.guarded(home, *own)

        def place() -> Place:
            return Place(workspace().resolve(), own, (*fixed, *skills()), redact=vault.redact)

        owner = Owner(record, home / OWNER_KEY)
        self.vault = vault
        self.tools = Toolbox(record, vault, inward.tools(memory), place)
        self.law = Lawbook(record, owner, self.tools.specs, place)
        parts = Parts(self.law, self.tools, vault, owner)
        self.gate = Gate(record, parts, place, has_memory=bool(memory))
