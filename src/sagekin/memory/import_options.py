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


def kept_for(record: Record, path: str) -> dict[int, ImportOptions]:
    events = (event for page in record.pages(ImportOptions.KIND) for event in page if event.body)
    return {e.seq: options for e in events if (options := e.read(ImportOptions)).path == path}


def settled(record: Record, path: str, **given: Any) -> ImportOptions:
    """Each that is None stays as it was."""
    kept = [ImportOptions(path), *kept_for(record, path).values()][-1]
    options = replace(kept, **{name: it for name, it in given.items() if it is not None})
    if options != kept:
        record.add(Draft(options, "owner"))
    return options
