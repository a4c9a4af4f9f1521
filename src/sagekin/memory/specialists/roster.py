"""Every specialist: the two that are built in, and those that plugins add."""

import logging
from functools import cache

from sagekin.memory.specialists.claims import Checking
from sagekin.memory.specialists.coverage import Coverage
from sagekin.memory.specialists.protocol import Specialist
from sagekin.plugins import plugins

log = logging.getLogger(__name__)


@cache
def installed() -> list[Specialist]:
    found: list[Specialist] = [Coverage(), Checking()]
    for name, entry in plugins("specialists").items():
        try:
            found.append(entry.load()())
        except Exception as error:  # Another package's fault must not stop an answer.
            log.warning("The specialist plugin %s did not load: %r", name, error)
    return found
