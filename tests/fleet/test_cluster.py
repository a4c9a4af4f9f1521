import os
import re
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from support import eventually, free_port

from sagekin import BrokerError, Fleet
from sagekin.fleet.attendance import attending
from sagekin.fleet.messages import Ping

MANUAL = Path(__file__).parents[2] / "docs/society.md"
CERTIFY = (
    "openssl req -x509 -newkey ed25519 -nodes -subj /CN=node -addext subjectAltName=IP:127.0.0.1"
    " -keyout n1.key -out n1.pem && cp n1.pem ca.pem"
)


def test_the_manuals_cluster_works_over_tls_and_with_a_node_down(
    broker, agent, tmp_path, monkeypatch
):
    subprocess.run(CERTIFY, shell=True, cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
    config = re.search(r"```\n(server_name.*?)```", MANUAL.read_text(), re.S)[1]
    ports, routes, nodes = [free_port() for _ in range(3)], [free_port() for _ in range(3)], []
    for nth, route in enumerate(routes, 1):
        config = config.replace(f"n{nth}.lan:6222", f"127.0.0.1:{route}")
    urls = ",".join(f"tls://sagekin:SECRET@127.0.0.1:{port}" for port in ports)

    def founded():
        with suppress(BrokerError):  # Until the cluster has elected its leader.
            return Fleet.found(agent, "Home", broker=urls, replicas=3)

    with ExitStack() as stack:
        for nth, (port, route) in enumerate(zip(ports, routes, strict=True)):
            own = config.replace("name: n1", f"name: n{nth}").replace(
                "/var/lib/nats", f"store{nth}"
            )
            own = own.replace("0.0.0.0:4222", f"127.0.0.1:{port}")
            (tmp_path / f"{nth}.conf").write_text(own.replace("0.0.0.0:6222", f"127.0.0.1:{route}"))
            command = ["nats-server", "--config", f"{nth}.conf"]
            nodes.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(nodes[-1].wait)
            stack.callback(nodes[-1].kill)
        fleet = stack.enter_context(eventually(founded, 60))
        stack.enter_context(attending(agent))
        assert fleet.wait(fleet.queue([Ping()]), 60)[0].status == "done"
        nodes[0].kill()
        assert fleet.wait(fleet.queue([Ping()]), 90)[0].status == "done"
