"""The parts that `--without` can switch off. Their names are read here, and nowhere else."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Self

from sagekin.errors import InputError


@dataclass(frozen=True)
class Switches:
    """Each is true while its part is on."""

    memory: bool = True
    facts: bool = True
    skills: bool = True
    salience: bool = True
    trust: bool = True
    specialists: bool = True
    metabolism: bool = True
    procedures: bool = True
    demonstrations: bool = True
    policies: bool = True
    hypotheses: bool = True
    notebook: bool = True
    phrasings: bool = True
    glossary: bool = True
    pointers: bool = True

    @classmethod
    def without(cls, names: Collection[str], also: Collection[str] = ()) -> Self:
        """`also` are the caller's own parts, to be named in an error."""
        off = {names} if isinstance(names, str) else set(names)
        parts = [each.name for each in fields(cls)]
        if unknown := sorted(off.difference(parts)):
            known = ", ".join(dict.fromkeys([*parts, *also]))
            raise InputError(f"There is no part {unknown[0]!r}. The parts are {known}.")
        return cls(**dict.fromkeys(off, False))

    @property
    def off(self) -> tuple[str, ...]:
        return tuple(sorted(name for name, is_on in vars(self).items() if not is_on))
