from contextlib import ExitStack
from datetime import UTC, datetime

import pytest

from sagekin import Life
from sagekin.background.modes import Vitals
from sagekin.models import meter


@pytest.fixture
def live(monkeypatch):
    """Enters a life on a quiet machine. The owner's grace is in real seconds, so it is cut."""
    monkeypatch.setattr(meter, "GRACE_SECONDS", 0)
    with ExitStack() as stack:
        yield lambda agent, **options: stack.enter_context(
            Life(agent, **{"vitals": Vitals} | options)
        )


@pytest.fixture
def real_time(clock, monkeypatch):
    monkeypatch.setattr(type(clock), "__call__", lambda _: datetime.now(UTC))
