"""Where a home is, and the names of the files in it that several parts open."""

import os
from pathlib import Path

from platformdirs import user_data_path

RECORD = "record.db"
KEY = "agent.key"
VAULT = "vault"
OWNER_KEY = "owner.key"
PREFIXES = "prefixes"
"""The folder of saved KV caches."""
ADJUSTMENT = "phrasings.npz"
"""What the owner's corrections add to the classifier. It is made again if it is missing."""
JOURNALS = "journals"
"""A file for each change to the owner's files that is under way."""
TRASH = "trash"
SERVING = "serve.lock"


def default_home() -> Path:
    return Path(os.environ.get("SAGEKIN_HOME") or user_data_path("sagekin"))
