"""The owner's MQTT broker: connecting to it, and the tool that publishes there."""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar
from urllib.parse import unquote, urlsplit

from sagekin.actions.tools.protocol import Args, Effect, Place, Result, Target, ToolError, takes
from sagekin.errors import InputError

if TYPE_CHECKING:
    from paho.mqtt.client import Client
    from paho.mqtt.enums import MQTTProtocolVersion
    from paho.mqtt.reasoncodes import ReasonCode

PUBLISH, SOURCE = "mqtt_publish", "mqtt"
PASSWORD = "MQTT_PASSWORD"
"""The secret in the vault, lent to `mqtt_publish`."""
SECONDS = 10
MAX_TOPICS = 100
NO_SUBSCRIBERS, WRONG_VERSION = 0x10, 0x84
"""Reason codes of MQTT 5."""
_LEVEL = r"[^/+#\x00-\x1f\ud800-\udfff]*"
_TOPIC = re.compile(rf"{_LEVEL}(?:/{_LEVEL})*")
_FILTER = re.compile(rf"(?:(?:\+|{_LEVEL})/)*(?:[+#]|{_LEVEL})")


@dataclass(frozen=True)
class Broker:
    """The newest one in the record is in force. With no host, there is none."""

    KIND: ClassVar[str] = "broker"
    host: str = ""
    port: int = 1883
    tls: bool = False
    user: str | None = None
    topics: tuple[str, ...] = ()
    """The filters that the agent listens to."""

    @classmethod
    def at(cls, url: str, topics: Sequence[str]) -> "Broker":
        require_client()
        try:
            parts = urlsplit(url if "://" in url else f"mqtt://{url}")
            tls = parts.scheme == "mqtts"
            port = parts.port or (8883 if tls else 1883)
            if not (parts.hostname and parts.scheme in {"mqtt", "mqtts", "tcp"}):
                raise ValueError
        except ValueError:
            raise InputError(
                "A broker's address is as mqtt://user@host:1883 or mqtts://…"
            ) from None
        if parts.password or parts.path.strip("/"):
            raise InputError(
                "Give topics after the address, and keep a password out of it: "
                f"`sagekin vault set {PASSWORD} --tool {PUBLISH}`."
            )
        if len(topics) > MAX_TOPICS:
            raise InputError(f"The limit is {MAX_TOPICS} topics. Use + or # to cover several.")
        for topic in topics:
            if not (0 < len(topic) < 1000 and _FILTER.fullmatch(topic)):
                raise InputError(f"{topic[:80]!r} is not a topic such as home/+/door or home/#.")
        user = unquote(parts.username) if parts.username else None
        return cls(parts.hostname, port, tls, user, tuple(topics))

    def __str__(self) -> str:
        return f"mqtt{'s' * self.tls}://{self.host}:{self.port}"

    def connect(self, secrets: Mapping[str, str]) -> "Client":
        """A client that the broker has accepted. The caller runs its loop."""
        require_client()
        from paho.mqtt.client import MQTTv5, MQTTv311

        # Only version 5 can report a refused publish. An older broker says no to it, or hangs up.
        client, answer = self._greet(secrets, MQTTv5)
        if answer is None or answer == WRONG_VERSION:
            client, answer = self._greet(secrets, MQTTv311)
        if answer is None or answer.is_failure:
            why = answer or "no answer"
            raise ToolError(f"The broker at {self} did not accept the connection ({why}).")
        return client

    def _greet(
        self, secrets: Mapping[str, str], version: "MQTTProtocolVersion"
    ) -> tuple["Client", "ReasonCode | None"]:
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        client = Client(CallbackAPIVersion.VERSION2, protocol=version, reconnect_on_failure=False)
        answers: list[ReasonCode] = []
        client.on_connect = lambda _client, _data, _flags, answer, _more: answers.append(answer)
        client.username_pw_set(self.user, secrets.get(PASSWORD))
        if self.tls:
            client.tls_set()
        try:
            client.connect(self.host, self.port, keepalive=30)
        except (OSError, UnicodeError) as error:
            raise ToolError(f"Cannot reach the broker at {self} ({error}).") from None
        deadline = time.monotonic() + SECONDS
        while not answers and time.monotonic() < deadline and not client.loop(0.1):
            pass
        if not answers or answers[0].is_failure:
            client.disconnect()
        return client, next(iter(answers), None)


def require_client() -> None:
    from importlib.util import find_spec

    if not find_spec("paho"):
        raise InputError("MQTT needs an extra. In sagekin's folder: pip install '.[mqtt]'")


class Publish:
    name = PUBLISH
    description = "Publish a message to an MQTT topic, to switch or set a device in the home."
    parameters = takes("topic", "payload", retain="boolean")
    effect: Effect = "outward"

    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def targets(self, args: Args, place: Place) -> Sequence[Target]:
        topic, broker = args["topic"], self._broker
        if not (0 < len(topic) < 1000 and _TOPIC.fullmatch(topic)):
            raise InputError(f"{topic[:80]!r} is not one topic, such as home/lamp/set.")
        return [Target("outward", host=broker.host, port=broker.port, topic=topic)]

    def run(self, args: Args, place: Place) -> Result:
        from paho.mqtt.client import MQTTv5

        client, deadline = self._broker.connect(place.secrets), time.monotonic() + SECONDS
        topic, answers = args["topic"], list["ReasonCode"]()
        client.on_publish = lambda _client, _data, _id, answer, _more: answers.append(answer)
        try:
            client.publish(topic, args["payload"], 1, args.get("retain", False))
            while not answers:
                if (client.loop(0.1) or time.monotonic() > deadline) and not answers:
                    raise ToolError("The broker did not confirm it, though it may have arrived.")
        finally:
            client.disconnect()
        if answers[0].is_failure:
            raise ToolError(
                f"The broker refused to publish to {topic} ({answers[0]}). Check what it lets "
                f"{self._broker.user or 'a client with no name'} write."
            )
        if client.protocol != MQTTv5:
            unsure = "Its version of MQTT does not say whether it passed the message on."
            return Result(f"Sent to the broker for {topic}. {unsure}", "agent")
        unheard = " Nothing is subscribed to it." * (answers[0] == NO_SUBSCRIBERS)
        return Result(f"Published to {topic}.{unheard}", "agent")
