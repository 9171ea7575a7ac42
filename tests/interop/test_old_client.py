import pytest

from tests.interop.compat import failures
from tests.interop.releases import client_on
from tests.support.wires import TRANSPORTS


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_client_of_an_older_version(transport, tmp_path):
    assert failures(client_on("mcp", "1.22.0"), transport, tmp_path) == {}
