"""The warden's process: its own record, law and vault, and who may ask it for what."""

import inspect
import logging
import os
import pwd
import socketserver
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import get_type_hints

import msgspec

from sagekin.actions.acts import Act, ActsView, Intent
from sagekin.actions.authority import Authority
from sagekin.actions.recovery import recover
from sagekin.actions.warden.wire import MAX_LINE, Question, Reply, peer_uid
from sagekin.actions.warden.witness import Witness
from sagekin.errors import DeniedError, InputError, SagekinError
from sagekin.record import Record, disk
from sagekin.record.checkpoint import Checkpoint
from sagekin.record.identity.keys import FileKey
from sagekin.record.identity.vault import Vault

log = logging.getLogger(__name__)

_ANYONE = {"gate.keys", "gate.check", "gate.act", "gate.acts", "law.show", "tools.specs"}
_ANYONE |= {"law.judge", "vault.scopes", "witness.last", "gate.workspace"}
_AGENT = {"gate.submit", "witness.cosign", "law.follow"}
_OWNER = {"gate.pending", "gate.approve", "gate.deny", "gate.undo", "vault.keep", "vault.drop"}
_OWNER |= {"law.enact", "law.use_preset", "law.load", "law.remove", "gate.trash"}
_OWNER |= {"tools.add_server", "tools.remove_server", "tools.use_broker"}
READ_SECONDS = 30


@dataclass(frozen=True)
class Users:
    owner: int
    agent: int

    @classmethod
    def named(cls, owner: str, agent: str) -> "Users":
        users = cls(_uid(owner), _uid(agent))
        if users.agent in {users.owner, os.getuid(), 0}:
            raise InputError("The agent's user must be neither the owner, the warden nor root.")
        return users


def _uid(user: str) -> int:
    try:
        return int(user) if user.isdecimal() else pwd.getpwnam(user).pw_uid
    except KeyError:
        raise InputError(f"There is no Unix user {user!r}. Create it with `useradd`.") from None


def _home_of(uid: int) -> Path:
    try:
        return Path(pwd.getpwuid(uid).pw_dir)
    except KeyError:
        return Path("/nonexistent")


class Warden:
    def __init__(self, home: Path, socket: Path, workspace: Path, users: Users) -> None:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        home.chmod(0o700)
        try:
            socket.parent.mkdir(mode=0o755, parents=True, exist_ok=True)
        except PermissionError:
            raise InputError(
                f"{socket.parent} is gone, and this user cannot make it. A reboot empties /run, so "
                "keep the socket in a folder that lasts, such as /srv/sagekin."
            ) from None
        for folder in (*home.resolve().parents, home, socket.parent):
            _check_out_of_reach(folder, users.agent)
        if workspace.is_dir() and workspace.stat().st_mode & stat.S_IWGRP:
            os.umask(0o002)  # So that the owner, in its group, can change what is written there.
        path = home / "warden.key"
        key = FileKey(path) if path.exists() else FileKey.create(path)
        vault = Vault(home / "vault", key.secret("vault"))
        self._record = Record(
            home / "warden.db", key, [ActsView()], lambda: datetime.now(UTC).astimezone()
        )
        self._record.censor = vault.censor
        self._authority = Authority(
            self._record, vault, lambda: workspace, {}, (socket,), users_home=_home_of(users.owner)
        )
        recover(self._record)
        self._witness = Witness(self._record)
        self._socket = socket
        self._users = users

    def serve(self) -> None:
        warden = self

        class Handler(socketserver.StreamRequestHandler):
            timeout = READ_SECONDS

            def handle(self) -> None:
                with suppress(OSError):  # The caller left.
                    reply = warden.answer(peer_uid(self.request), self.rfile.readline(MAX_LINE))
                    self.wfile.write(msgspec.json.encode(reply) + b"\n")

        try:
            with disk.locked(self._record.path.with_name("serve.lock"), wait=False):
                if self._socket.is_socket():
                    self._socket.unlink()
                with socketserver.ThreadingUnixStreamServer(str(self._socket), Handler) as server:
                    self._socket.chmod(0o666)  # The kernel tells us who calls; the mode need not.
                    log.info("The warden is listening on %s.", self._socket)
                    server.serve_forever()
        except BlockingIOError:
            raise SagekinError("A warden is running on this home already.") from None
        finally:
            self._authority.tools.close()
            self._record.close()

    def answer(self, uid: int, line: bytes) -> Reply:
        try:
            return Reply(self._call(uid, msgspec.json.decode(line, type=Question)))
        except SagekinError as error:
            return Reply(error=type(error).__name__, message=str(error))
        except (ValueError, RecursionError) as error:
            return Reply(error=InputError.__name__, message=f"The call is malformed: {error}.")

    def _call(self, uid: int, question: Question) -> object:
        allowed = {self._users.agent: _ANYONE | _AGENT, self._users.owner: _ANYONE | _OWNER}
        if question.method not in allowed.get(uid, ()):
            needed = self._users.agent if question.method in _AGENT else self._users.owner
            log.warning("Refused %r from user %d.", question.method[:40], uid)
            raise DeniedError(
                f"The warden takes that only from user {needed}, and you are {uid}. As that user, "
                f"run the command with SAGEKIN_WARDEN={self._socket}."
            )
        part, _, name = question.method.partition(".")
        holder = self._witness if part == "witness" else getattr(self._authority, part)
        method = self._submit if name == "submit" else getattr(holder, name)
        kinds = [kind for key, kind in get_type_hints(method).items() if key != "return"]
        try:
            inspect.signature(method).bind(*question.args)
        except TypeError as error:
            raise ValueError(error) from None
        return method(*map(partial(msgspec.convert, str_keys=True), question.args, kinds))

    def _submit(self, intent: Intent, _parents: Sequence[int] = ()) -> Act:
        """The agent's log must be cosigned up to the act, so that none can be left out of it.

        Parents are events of that log, and mean nothing in the warden's.
        """
        note = self._witness.last()
        if not (note and 0 < intent.number <= Checkpoint.parse(note).size):
            raise DeniedError(f"The log has not been cosigned as far as #{intent.number}.")
        return self._authority.gate.submit(intent)


def _check_out_of_reach(folder: Path, agent: int) -> None:
    status = folder.stat()
    open_to_all = status.st_mode & stat.S_IWOTH and not status.st_mode & stat.S_ISVTX
    if status.st_uid == agent or open_to_all:
        raise InputError(f"The agent's user can change {folder}. Keep the warden elsewhere.")
