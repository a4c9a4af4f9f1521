"""The options that a path was imported with, which later imports and `watch` keep to."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from sagekin.language.times.timestamps import DateOrder
from sagekin.record import Draft, Record


@dataclass(frozen=True)
class ImportOptions:
    KIND: ClassVar[str] = "import-options"
    path: str
    exclude: tuple[str, ...] = ()
    date_order: DateOrder | None = None
    encoding: str = ""
    ocr: bool = False


def _all(record: Record) -> dict[int, ImportOptions]:
    events = (event for page in record.pages(ImportOptions.KIND) for event in page if event.body)
    return {event.seq: event.read(ImportOptions) for event in events}


def kept_for(record: Record, path: str) -> dict[int, ImportOptions]:
    return {seq: options for seq, options in _all(record).items() if options.path == path}


def exclusions(record: Record) -> dict[str, tuple[str, ...]]:
    """By the folder that they were given for."""
    return {options.path: options.exclude for options in _all(record).values()}


def settled(record: Record, path: str, **given: Any) -> ImportOptions:
    """Each that is None stays as it was."""
    kept = [ImportOptions(path), *kept_for(record, path).values()][-1]
    options = replace(kept, **{name: it for name, it in given.items() if it is not None})
    if options != kept:
        record.add(Draft(options, "owner"))
    return options
