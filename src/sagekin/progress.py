"""Telling whoever shows it how far long work has come. It goes by the log, as notices do."""

import logging

log = logging.getLogger(__name__)


def report(done: int, total: int) -> None:
    """A handler finds them as the record's `progress`. A terminal has bars of its own."""
    log.info("", extra={"progress": (done, total)})
