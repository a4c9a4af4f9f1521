"""The sheets of a workbook, as rows of text."""

import csv
import io
from datetime import datetime, time
from functools import partial

from sagekin.errors import InputError
from sagekin.memory.importers.protocol import Source

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
MAX_BYTES = 100_000_000


def is_workbook(source: Source) -> bool:
    return source.suffix in SUFFIXES and b"\0" in source.head


def read(source: Source, figure: type[str] = str) -> dict[str, list[list[str]]]:
    """By name, without their empty rows. A formula gives the value that it last had.

    A cell that was stored as a number is of the type `figure`.
    """
    from python_calamine import CalamineError, CalamineWorkbook

    if source.size > MAX_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_BYTES // 10**6} MB")
    try:
        with source.open() as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}
    except CalamineError as error:
        raise InputError(f"the workbook is damaged or needs a password ({error})") from None
    text = partial(_text, figure)
    texts = {name: [list(map(text, row)) for row in rows] for name, rows in sheets.items()}
    return {name: kept for name, rows in texts.items() if (kept := list(filter(any, rows)))}


def as_text(source: Source) -> str:
    text = io.StringIO()
    for name, rows in read(source).items():
        text.write(f"Sheet {name}:\n")
        csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _text(figure: type[str], cell: object) -> str:
    if isinstance(cell, float):
        is_small = abs(cell) < 1e-4
        return figure(f"{cell:.12f}".rstrip("0").rstrip(".") if is_small else f"{cell:.15g}")
    is_a_day = isinstance(cell, datetime) and cell.time() == time()
    return str(cell)[: 10 if is_a_day else None].strip()
