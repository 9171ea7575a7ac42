"""A user with a browser and a token store of their own."""

import json
import shlex
import sys

import pytest

from tests.support.processes import ROOT

BROWSER = shlex.join([sys.executable, "-S", str(ROOT / "tests/support/clients/browser.py"), "%s"])


class Store:
    def __init__(self, folder):
        self.folder = folder

    def files(self):
        return sorted(self.folder.glob("*.json"))

    def grant(self):
        (file,) = self.files()
        return json.loads(file.read_text())

    def change(self, **fields):
        self.files()[0].write_text(json.dumps(self.grant() | fields))

    def expire(self):
        self.change(obtained=1, expires=2)


@pytest.fixture
def store(tmp_path_factory, monkeypatch):
    config = tmp_path_factory.mktemp("config")
    for name in ("XDG_CONFIG_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(config))
    monkeypatch.setenv("BROWSER", BROWSER)
    return Store(config / "mcp-replay/tokens")


def assert_no_secret(secrets, folder, *texts):
    written = [each.read_text(errors="replace") for each in folder.rglob("*") if each.is_file()]
    assert secrets
    assert not [secret for secret in secrets for text in (*written, *texts) if secret in text]
