"""The gate with its law, tools and vault, over one record: the agent's own, or a warden's."""

import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from sagekin import hub
from sagekin.governance.gate import Gate, Parts
from sagekin.governance.lawbook import Lawbook
from sagekin.governance.seals import OWNER_KEY, Owner
from sagekin.governance.toolbox import Toolbox
from sagekin.identity.vault import Vault
from sagekin.record import Record
from sagekin.tools import inward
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
        own = tuple(path.resolve() for path in (home, hub.cache_folder(), *own))
        code = [Path(__file__).parents[1]]
        code += [Path(sys.prefix)] if sys.prefix != sys.base_prefix else []
        fixed = tuple(path.resolve() for path in code)

        def place() -> Place:
            return Place(workspace().resolve(), own, (*fixed, *skills()), redact=vault.redact)

        owner = Owner(record, home / OWNER_KEY)
        self.vault = vault
        self.tools = Toolbox(record, vault, inward.tools(memory), place)
        self.law = Lawbook(record, owner, self.tools, place)
        parts = Parts(self.law, self.tools, vault, owner)
        self.gate = Gate(record, parts, place, has_memory=bool(memory))
