"""`--guests`. Its port is only ever opened on loopback here, and the machine's other addresses are made up."""

import json
import os
import socket
import ssl
import sys
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from urllib.parse import urlsplit

import click
import httpx
import psutil
import pytest
import segno
from cryptography import x509
from websockets.sync.client import connect as connect_web_socket

from humdex.cli.invitation import invitation
from humdex.server.errors import ServeError
from humdex.server.guests import guest_host
from humdex.server.settings import Settings
from humdex.server.web.certificate import self_signed
from humdex.v1 import search_pb2 as pb
from tests.server.calls import connect, refused, serve_command

GUESTS = {"guests": True, "guest_host": "127.0.0.1", "guest_port": 0}


@pytest.fixture
def interfaces(monkeypatch):
    def interfaces(*, down=(), tunnels=(), **addresses):
        found = {
            name: [SimpleNamespace(family=socket.AF_INET, address=address, ptp=address if name in tunnels else None)]
            for name, address in {"lo": "127.0.0.1", **addresses}.items()
        }
        monkeypatch.setattr(psutil, "net_if_addrs", lambda: found)
        monkeypatch.setattr(psutil, "net_if_stats", lambda: {n: SimpleNamespace(isup=n not in down) for n in found})

    return interfaces


def accepted(url):
    """The address without its fragment, the token, and TLS settings that trust the certificate shown there."""
    parts = urlsplit(url)
    tls = ssl.create_default_context(cadata=ssl.get_server_certificate((parts.hostname, parts.port)))
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # which wants an authority
    return f"https://{parts.netloc}", parts.fragment.removeprefix("token="), tls


def bearer(token):
    return {"authorization": f"Bearer {token}"}


def test_a_guest_searches_with_the_token_in_the_address_and_not_without(serve, hum):
    server = serve(**GUESTS)
    address, token, tls = accepted(server.guest_url)
    with httpx.Client(base_url=address, verify=tls, trust_env=False) as http:
        assert "strict-transport-security" not in http.get("/").raise_for_status().headers  # it forbids going on
        assert http.post("/v1/search", content=hum("ode-to-joy").read_bytes()).status_code == 401
        answer = http.post("/v1/search", content=hum("ode-to-joy").read_bytes(), headers=bearer(token)).json()
        assert answer["matches"][0]["song"]["path"] == "ode-to-joy.mid"
    with connect_web_socket(address.replace("https", "wss") + "/v1/stream", ssl=tls, proxy=None) as stream:
        assert json.loads(stream.recv(30))["error"]["details"][0]["reason"] == "BAD_TOKEN"
    assert httpx.get(f"{server.url}/v1/info", trust_env=False).status_code == 200  # as it would without guests
    assert len(token) >= 22
    assert token not in serve(**GUESTS).guest_url


def test_the_guests_token_opens_no_other_port(serve):
    server = serve(token="sesame", **GUESTS)
    address, token, tls = accepted(server.guest_url)
    assert httpx.get(f"{address}/v1/info", headers=bearer("sesame"), verify=tls, trust_env=False).status_code == 401
    assert httpx.get(f"{server.url}/v1/info", headers=bearer(token), trust_env=False).status_code == 401
    with connect(server.address) as stub:
        assert refused(stub.GetInfo, pb.GetInfoRequest(), metadata=[*bearer(token).items()])[1] == "BAD_TOKEN"


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")
def test_the_command_opens_only_the_page_to_guests_and_leaves_no_key(humdex_program, demo_index, tmp_path):
    options = "--guests", "--guest-host", "127.0.0.2", "--guest-port", 0, "--metrics-port", 0
    with serve_command(humdex_program, demo_index, *options, env={**os.environ, "TMPDIR": str(tmp_path)}) as (run, _):
        url = next(line.split()[1] for line in run.stdout if line.startswith("Guests: "))
        listening = [each.laddr for each in psutil.Process(run.pid).net_connections() if each.status == "LISTEN"]
        assert len(listening) == 3
        assert [(ip, port) for ip, port in listening if not ip.endswith("127.0.0.1")] == [
            ("127.0.0.2", urlsplit(url).port)
        ]
        assert list(tmp_path.iterdir()) == []


def test_the_certificate_meets_the_browsers_rules_and_its_key_is_private():
    with self_signed("192.168.1.20") as file:
        certificate = x509.load_pem_x509_certificate(file.read_bytes())
        assert sys.platform == "win32" or file.stat().st_mode & 0o077 == 0
    assert not file.exists()
    extensions = {type(extension.value): extension.value for extension in certificate.extensions}
    assert [str(name.value) for name in extensions[x509.SubjectAlternativeName]] == ["192.168.1.20"]
    assert list(extensions[x509.ExtendedKeyUsage]) == [x509.ExtendedKeyUsageOID.SERVER_AUTH]
    assert extensions[x509.KeyUsage].digital_signature and not extensions[x509.BasicConstraints].ca
    assert certificate.signature_hash_algorithm.name == "sha256"
    begins, ends = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    assert begins < datetime.now(UTC) < ends < begins + timedelta(days=825)


@pytest.mark.parametrize(
    ("machine", "expected"),
    [
        ({"docker0": "172.17.0.1", "virbr0": "192.168.122.1", "wlan0": "10.0.0.23"}, "10.0.0.23"),
        ({"tun0": "192.168.200.6", "en0": "172.20.10.2", "tunnels": ["tun0"]}, "172.20.10.2"),
        ({"eth0": "192.168.0.5", "wlan0": "192.168.1.20", "down": ["eth0"]}, "192.168.1.20"),
        ({"eth0": "203.0.113.7", "hotspot": "10.42.0.1"}, "10.42.0.1"),
    ],
)
def test_the_address_is_the_likeliest_private_one(interfaces, machine, expected):
    interfaces(**machine)
    assert guest_host(None) == expected


def test_no_public_address_is_chosen_and_a_named_one_must_be_usable(interfaces):
    interfaces(eth0="203.0.113.7", eth1="169.254.3.4")
    with pytest.raises(ServeError, match="no private network"):
        guest_host(None)
    for named in ("0.0.0.0", "::", "laptop", ""):
        with pytest.raises(ServeError, match="the one address"):
            guest_host(named)
    with pytest.raises(ServeError, match="needs --guests"):
        Settings(guest_host="127.0.0.1").check()


def test_the_invitation_draws_the_code_of_its_address_and_names_the_other_addresses(interfaces):
    interfaces(wlan0="192.168.1.20", eth0="10.0.0.23")
    url = "https://192.168.1.20:8443/#token=" + "x" * 22
    lines = [click.unstyle(line) for line in invitation(url)]
    dark = [[block not in light for block in line] for line in lines[:-4] for light in ("█▀", "█▄")]
    expected = [list(map(bool, row)) for row in segno.make_qr(url).matrix_iter()]
    assert dark[: len(expected)] == expected
    assert lines[-1].endswith("--guest-host 10.0.0.23.")
