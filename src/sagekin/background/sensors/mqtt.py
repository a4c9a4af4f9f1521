"""Listening to topics on the owner's MQTT broker."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from sagekin.actions.tools.broker import Broker
from sagekin.background.attention.observations import from_payload
from sagekin.background.sensors.protocol import Emit
from sagekin.errors import InputError, SagekinError

if TYPE_CHECKING:
    from paho.mqtt.client import MQTTMessage
    from paho.mqtt.reasoncodes import ReasonCode

log = logging.getLogger(__name__)


class MqttSensor:
    def __init__(
        self,
        broker: Broker,
        secrets: Callable[[], Mapping[str, str]],
        tell: Callable[[str, str], object],
    ) -> None:
        """`tell` gives the owner a title and a text."""
        self._broker = broker
        self._secrets = secrets
        self._tell = tell

    def run(self, emit: Emit, stop: threading.Event) -> None:
        def hear(_client: object, _data: object, message: "MQTTMessage") -> None:
            # A retained message is old, and would set an order off again at each reconnection.
            if message.retain:
                return
            try:
                observations = from_payload(f"mqtt:{message.topic}", bytes(message.payload))
            except InputError as error:
                log.debug("A message on %r was passed over. %s", message.topic[:80], error)
                return
            for seen in observations:
                emit(seen)

        client = self._broker.connect(self._secrets())
        try:
            client.on_message = hear
            client.on_subscribe = lambda _client, _data, _id, answers, _more: self._check(answers)
            client.subscribe([(topic, 0) for topic in self._broker.topics])
            while not stop.is_set():
                if client.loop(1.0):
                    raise SagekinError(f"The broker at {self._broker} was lost.")
        finally:
            client.disconnect()

    def _check(self, answers: Sequence["ReasonCode"]) -> None:
        """One refused topic must not cost the owner the others."""
        answered = zip(self._broker.topics, answers, strict=False)
        refused = [f"{topic} ({answer})" for topic, answer in answered if answer.is_failure]
        who = self._broker.user or "a client with no name"
        text = f"The broker refused {', '.join(refused)}. Check what it lets {who} read."
        if len(refused) == len(self._broker.topics):
            raise SagekinError(text)
        if refused:
            self._tell(f"Some topics at {self._broker} cannot be heard", text)
