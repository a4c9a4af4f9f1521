"""Every failure a user can meet. A message names its cause and the next step."""


class SagekinError(Exception):
    """A run that failed. `exit_code` is what the command line exits with."""

    exit_code = 1


class InputError(SagekinError):
    """The caller's arguments or files are at fault."""

    exit_code = 2


class StorageError(SagekinError):
    """The home cannot be read or written."""


class ForgottenError(SagekinError):
    """What a write was derived from has been erased since it was read."""


class ModelError(SagekinError):
    """A model could not be fetched, loaded or reached."""


class VerificationError(SagekinError):
    """The record, a proof or a checkpoint does not hold. `seq` is the first bad event."""

    def __init__(self, message: str, seq: int | None = None) -> None:
        super().__init__(message)
        self.seq = seq


class WardenError(SagekinError):
    """The warden cannot be reached, so nothing acts."""


class BrokerError(SagekinError):
    """A society's broker, or the member that was called, cannot be reached."""


class DeniedError(SagekinError):
    """The law or the warden does not let the caller do this."""

    exit_code = 3


class UnclearError(InputError):
    """Something is missing or has two readings. The message is one short question for the owner."""
