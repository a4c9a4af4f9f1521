"""Sending each notification on to the owner's webhook."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar

from sagekin import network
from sagekin.actions.secrets import filled
from sagekin.actions.tools import web
from sagekin.background import inbox
from sagekin.background.inbox import NOTIFY, Forwarding
from sagekin.errors import SagekinError
from sagekin.record import Draft, Record
from sagekin.record.identity.vault import PLACEHOLDER

SECONDS = 10
BATCH = 20


@dataclass(frozen=True)
class Forwarded:
    """Every notification up to this seq has been sent."""

    KIND: ClassVar[str] = "forwarded"
    through: int


def forward_to(record: Record, url: str | None) -> None:
    if url is not None:
        web.address(PLACEHOLDER.sub("secret", url))
    record.add(Draft(Forwarding(url), "owner"))


def forward(record: Record, name: str, secrets_for: Callable[[str], Mapping[str, str]]) -> None:
    """In order, and at least once. After a failure, the next call starts with the same one."""
    chosen = record.last(1, Forwarding.KIND)
    if not (chosen and chosen[0].body and (url := chosen[0].read(Forwarding).url)):
        return
    sent = (record.latest(Forwarded) or Forwarded(0)).through
    for notice in inbox.after(record, max(sent, chosen[0].seq), BATCH):
        address = filled(url, secrets_for(NOTIFY), NOTIFY)
        _post(address, {"agent": name} | vars(notice))
        record.add(Draft(Forwarded(notice.seq), "agent", "agent"))


def _post(url: str, body: dict[str, object]) -> None:
    """An error names the host alone, since the rest of a webhook's address is often its key."""
    import httpx

    address = web.address(url)
    try:
        with (
            network.client(timeout=SECONDS) as http,
            http.stream("POST", address, json=body) as response,
        ):
            if not response.is_success:
                raise SagekinError(f"{address.host} answered {response.status_code}.")
    except httpx.HTTPError as error:
        raise SagekinError(f"Cannot reach {address.host} ({type(error).__name__}).") from None
