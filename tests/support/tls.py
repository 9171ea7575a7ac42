"""HTTPS servers whose certificates the test's processes trust."""

import sys

import pytest
import trustme

from tests.support.processes import Listener


@pytest.fixture
def secure(tmp_path_factory, monkeypatch):
    """Starts one. Its `folder` is outside the test's own."""
    authority, folder = (
        trustme.CA(organization_name="the real issuer"),
        tmp_path_factory.mktemp("tls"),
    )
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(
        folder / "server.pem"
    )
    authority.cert_pem.write_to_path(folder / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(folder / "ca.pem"))

    def start(*options):
        server = Listener([sys.executable, "-m", "tests.support.servers.secure", folder, *options])
        server.folder = folder
        return server

    return start
