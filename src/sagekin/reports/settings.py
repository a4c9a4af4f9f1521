"""The settings in force. A match must not erase one, or an older one would take its place."""

from sagekin.actions.tools.broker import Broker
from sagekin.background.inbox import Forwarding
from sagekin.background.sensors.protocol import Comparison, Sense
from sagekin.memory.import_options import ImportOptions
from sagekin.models.carriers.choice import ModelChoice, StrongerChoice
from sagekin.models.encoders import EmbedderChoice
from sagekin.record import Record
from sagekin.record.identity.profile import Profile
from sagekin.record.identity.tokens import Token
from sagekin.record.settings import active
from sagekin.turn.budget import Wait

_NEWEST_HOLDS = (Profile, ModelChoice, StrongerChoice, EmbedderChoice, Broker, Forwarding, Wait)
_EACH_HOLDS = (ImportOptions.KIND, "server", "server-removed", "skill", "skill-removed")


def in_force(record: Record) -> dict[int, str]:
    events = [event for kind in _NEWEST_HOLDS for event in record.last(1, kind.KIND)]
    events += record.get(
        [*active(record, Sense), *active(record, Comparison), *active(record, Token)]
    )
    events += (e for kind in _EACH_HOLDS for page in record.pages(kind) for e in page)
    return {
        event.seq: f"a setting ({event.kind}), until you change it or forget it by its number"
        for event in events
    }
