"""Which notes may be looked into while a list is sought, before the gate has ruled on the act."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from sagekin.actions.acts import Acts, Intent
from sagekin.actions.law.lawbook import Lawbook
from sagekin.actions.seals import Owner
from sagekin.actions.tools import paths
from sagekin.actions.tools.protocol import Place
from sagekin.record import Record
from sagekin.record.layout import OWNER_KEY


class Access:
    """The gate fills in `may_read` only to run a tool, but a list's target depends on it too."""

    def __init__(self, record: Record, place: Callable[[], Place]) -> None:
        self._record = record
        self._law = Lawbook(record, Owner(record, record.path.parent / OWNER_KEY), list, place)

    def narrowed(self, tool: str, place: Place) -> Place:
        usage = Acts(self._record).usage(tool, self._record.clock().timestamp())

        @cache
        def may_read(path: Path) -> bool:
            ruling = self._law.judge(Intent(tool, {}), usage, [paths.aim("read", path, place)])
            return ruling.verdict == "allow" and place.may_read(path)

        return replace(place, may_read=may_read)
