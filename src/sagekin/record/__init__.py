"""The one signed, append-only log that everything else is a view of."""

from sagekin.record.events import Body, Draft, Erasure, Event, Origin
from sagekin.record.signatures import Signer
from sagekin.record.store import Record, View

__all__ = ["Body", "Draft", "Erasure", "Event", "Origin", "Record", "Signer", "View"]
