"""A mailbox and a calendar, on a real Dovecot and a real Radicale."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from ipaddress import ip_address
from pathlib import Path

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from imap_tools import MailBoxUnencrypted
from support import eventually, files_holding, free_port, held, told

from sagekin import InputError, SagekinError
from sagekin.background.sensors import polling
from sagekin.background.sensors.accounts import Account

pytestmark = pytest.mark.usefixtures("real_time")
PASSWORD = "correct-horse-7"
DOVECOT = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{folder}/certificate
ssl_key = <{folder}/key
auth_failure_delay = 0
first_valid_uid = 1
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
mail_location = maildir:{folder}/mail
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}
}}
service anvil {{
  chroot =
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


@contextmanager
def running(program, *arguments, port):
    if not (found := shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip(f"{program} is not installed")

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([found, *arguments]) as process:
        try:
            eventually(listens)
            yield
        finally:
            process.terminate()


def certify(folder):
    """A certificate for 127.0.0.1, which nobody has signed but itself."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, life = x509.Name.from_rfc4514_string("CN=test"), (now - timedelta(1), now + timedelta(1))
    host = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, *life)
    certificate = draft.add_extension(host, critical=False).sign(key, SHA256())
    Path(folder, "certificate").write_bytes(certificate.public_bytes(Encoding.PEM))
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    Path(folder, "key").write_bytes(private)


@pytest.fixture
def dovecot():
    """It will not read mail as root, so its folder is one that another user can reach."""
    user, port = "nobody" if os.geteuid() == 0 else getpass.getuser(), free_port()
    group = subprocess.check_output(["id", "-gn", user], text=True).strip()
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        shutil.chown(folder, user)
        Path(folder, "users").write_text(f"me@example.org:{{PLAIN}}{PASSWORD}\n")
        config = Path(folder, "dovecot.conf")
        ports = {"port": port, "tls_port": free_port()}
        config.write_text(DOVECOT.format(folder=folder, user=user, group=group, **ports))
        certify(folder)
        with (
            running("dovecot", "-F", "-c", config, port=port),
            MailBoxUnencrypted("127.0.0.1", port).login("me@example.org", PASSWORD) as box,
        ):
            box.files, box.tls_port = Path(folder), ports["tls_port"]
            yield f"imap://me@example.org@127.0.0.1:{port}/INBOX", box


def deliver(box, subject):
    sent = format_datetime(datetime.now(UTC))
    box.append(
        f"From: Ana <a@example.org>\r\nDate: {sent}\r\nSubject: {subject}\r\n\r\nHi".encode()
    )


def test_new_mail_is_remembered_noticed_and_left_unread(agent, dovecot, live, home, monkeypatch):
    monkeypatch.setitem(polling.POLL_SECONDS, "mailbox", 0.2)
    address, box = dovecot
    deliver(box, "Minutes")
    agent.add_mailbox(address, PASSWORD)
    assert held(agent, "speaker", "origin") == [("Ana", "peer")]
    live(agent).start()
    deliver(box, "Urgent: the cellar is flooding, a pipe has burst")
    eventually(lambda: "sensor" in {origin for (origin,) in held(agent, "origin")})
    [line] = agent.briefing().salient
    assert "flooding" in line.text and agent.record.event(line.seq).origin == "peer"
    assert agent.briefing().salient == []
    assert len(box.uids("UNSEEN")) == 2 and not files_holding(home, PASSWORD)

    [source] = agent.library()
    assert (source.kind, source.records, source.fault) == ("mailbox", 2, "")
    agent.remove_source(source.name)
    assert (agent.library(), agent.vault.scopes()) == ([], {})
    assert not files_holding(home, "flooding")


def test_mail_comes_over_tls_and_only_from_a_server_that_is_trusted(agent, dovecot, monkeypatch):
    monkeypatch.setattr(Account, "is_on_this_machine", False)  # So that imap:// takes STARTTLS.
    upgraded, box = dovecot
    direct = f"imaps://me@example.org@127.0.0.1:{box.tls_port}/INBOX"
    deliver(box, "Minutes")
    for address in (direct, upgraded):
        with pytest.raises(SagekinError, match=r"certificate of 127.* not trusted.*SSL_CERT_FILE"):
            agent.add_mailbox(address, PASSWORD)
    monkeypatch.setenv("SSL_CERT_FILE", str(box.files / "certificate"))
    with pytest.raises(SagekinError, match=r"not trusted.*not valid for 'localhost'"):
        agent.add_mailbox(direct.replace("127.0.0.1", "localhost"), PASSWORD)
    with pytest.raises(SagekinError, match="try imap://"):
        agent.add_mailbox(upgraded.replace("imap:", "imaps:"), PASSWORD)
    assert agent.vault.scopes() == {}
    for address in (direct, upgraded):
        agent.add_mailbox(address, PASSWORD)
        assert held(agent, "speaker") == [("Ana",)]
        agent.remove_source(agent.library()[0].name)

    def logins():
        return [line for line in (box.files / "log").read_text().split("\n") if " Login: " in line]

    eventually(lambda: sum(", TLS," in line for line in logins()) == 2)
    assert len(logins()) == 3  # The other is the test's own.


def test_a_wrong_password_is_named_and_not_kept(agent, dovecot):
    with pytest.raises(SagekinError, match="did not take the password for me@example"):
        agent.add_mailbox(dovecot[0], "wrong-password")
    assert (agent.sensors(), agent.vault.scopes()) == ({}, {})


@pytest.mark.parametrize(
    "address", ["example.org", "imaps://example.org", "imaps://me:pw@example.org", "imaps://a@b:x"]
)
def test_a_bad_address_is_refused_before_anything_is_contacted(agent, address):
    with pytest.raises(InputError, match="address"):
        agent.add_mailbox(address, PASSWORD)


def test_a_calendar_is_kept_in_step_and_its_outage_is_told(agent, write, live, cli, monkeypatch):
    monkeypatch.setitem(polling.POLL_SECONDS, "calendar", 0.2)
    port, users = free_port(), write("radicale/users", f"me:{PASSWORD}\n")
    options = [
        f"--server-hosts=127.0.0.1:{port}",
        f"--storage-filesystem-folder={users.parent}/data",
    ]
    options += ["--auth-type=htpasswd", f"--auth-htpasswd-filename={users}", "--auth-delay=0"]
    options += ["--auth-htpasswd-encryption=plain", "--config", ""]
    address, day = f"http://me@127.0.0.1:{port}/me/cal/", datetime.now(UTC) + timedelta(1)
    client = httpx.Client(
        base_url=address.replace("me@", ""), auth=("me", PASSWORD), trust_env=False
    )

    def put(hour):
        event = (
            f"BEGIN:VEVENT\nUID:1\nSUMMARY:Dentist\nDTSTART:{day:%Y%m%d}T{hour}0000Z\nEND:VEVENT"
        )
        client.put(
            "1.ics", content=f"BEGIN:VCALENDAR\nVERSION:2.0\n{event}\nEND:VCALENDAR\n"
        ).raise_for_status()

    def times():
        return [text[-5:] for text, origin in held(agent, "text", "origin") if origin == "document"]

    with running("radicale", *options, port=port), client:
        client.request("MKCALENDAR", "").raise_for_status()
        put("09")
        assert "password" in cli("sources", "add-calendar", address, stdin="wrong-password").err
        assert "1 record" in cli("sources", "add-calendar", address, stdin=PASSWORD).out
        live(agent).start()
        put("11")
        eventually(lambda: times() == ["11:00"])
    eventually(lambda: any("cannot be reached" in each for each in told(agent)))
    assert "cannot be reached" in agent.library()[0].fault and times() == ["11:00"]
