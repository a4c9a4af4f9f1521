"""The one signed, append-only log, of which every other table is a view, and the home around it.

Start with `events.py` and `store.py`. `home.py` opens a home with its keys and its `identity/`,
and `queries.py` is how other packages read the log's table.
"""

from sagekin.record.events import Body, Draft, Erasure, Event, Origin
from sagekin.record.signatures import Signer
from sagekin.record.store import Record, View

__all__ = ["Body", "Draft", "Erasure", "Event", "Origin", "Record", "Signer", "View"]
