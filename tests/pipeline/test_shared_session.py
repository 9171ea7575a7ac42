"""`proxy --share-session`."""

from tests.support.http import HttpSession
from tests.support.messages import call
from tests.support.processes import PUPPET, listen


def test_a_later_client_goes_on_in_the_session_of_an_earlier_one():
    with listen("proxy", "--share-session", "--", *PUPPET) as proxy:
        counts = []
        for _ in range(2):
            client = HttpSession(proxy.url)
            counts.append(client.ask(call("a"))["result"]["count"])
            client.delete()
    assert counts == [2, 3]  # One process has had one `initialize` and both calls.
