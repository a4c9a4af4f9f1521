"""Listening to topics on the owner's MQTT broker."""

import logging
import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from sagekin.actions.tools.broker import Broker
from sagekin.background.attention.observations import from_payload
from sagekin.background.sensors.protocol import Emit
from sagekin.errors import InputError, SagekinError

if TYPE_CHECKING:
    from paho.mqtt.client import MQTTMessage

log = logging.getLogger(__name__)


class MqttSensor:
    def __init__(self, broker: Broker, secrets: Callable[[], Mapping[str, str]]) -> None:
        self._broker = broker
        self._secrets = secrets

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
            client.subscribe([(topic, 0) for topic in self._broker.topics])
            while not stop.is_set():
                if client.loop(1.0):
                    raise SagekinError(f"The broker at {self._broker} was lost.")
        finally:
            client.disconnect()
