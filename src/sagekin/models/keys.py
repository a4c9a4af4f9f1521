"""The key for a model server. One in the vault is sent to its own server alone."""

import hashlib
import os

from sagekin.record.identity.vault import Scope, Vault


def keep(vault: Vault, server: str, key: str) -> None:
    vault.keep(_name(server), key.strip(), Scope((_name(server),)))


def find(vault: Vault | None, server: str) -> str | None:
    """OPENAI_API_KEY is often set for other programs, so only OpenAI's own server is sent it."""
    kept = vault.lent_to([_name(server)], []).get(_name(server)) if vault else None
    shared = os.environ.get("OPENAI_API_KEY") if server == "https://api.openai.com" else None
    return (kept or os.environ.get("SAGEKIN_API_KEY") or shared or "").strip() or None


def _name(server: str) -> str:
    return f"model_{hashlib.sha256(server.encode()).hexdigest()[:12]}"
