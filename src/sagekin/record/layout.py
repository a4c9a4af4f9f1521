"""Where a home is, and the names of the files in it that several parts open."""

import os
from pathlib import Path

from platformdirs import user_data_path

RECORD = "record.db"
KEY = "agent.key"
VAULT = "vault"


def default_home() -> Path:
    return Path(os.environ.get("SAGEKIN_HOME") or user_data_path("sagekin"))
