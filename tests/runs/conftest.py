import shutil

import pytest

from tests.support.folders import record, write_config


@pytest.fixture(scope="session")
def _recorded(tmp_path_factory):
    write_config(folder := tmp_path_factory.mktemp("recorded"))
    record(folder, "--record-mode", "once")
    return folder


@pytest.fixture
def recorded(_recorded, tmp_path):
    """A folder with mcp.json, and with the usual calls to its servers a and b in tapes/."""
    return shutil.copytree(_recorded, tmp_path, dirs_exist_ok=True)
