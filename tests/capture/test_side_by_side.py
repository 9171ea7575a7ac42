"""A client that opens several connections at once."""

import pytest

pytestmark = pytest.mark.slow


def test_a_refusal_does_not_end_the_loop_while_another_server_starts(suite):
    result = suite("""
async def enter(transport):
    async with transport:
        await asyncio.Event().wait()

@pytest.mark.timeout(30, method="thread")
@pytest.mark.parametrize("order", [1, -1])
def test_it(order):
    async def both():
        transports = [stdio(), stdio(command=["no-such-program"])][::order]
        await asyncio.gather(*map(enter, transports))
    with pytest.raises(FileNotFoundError):
        asyncio.run(both())
""")()
    result.assert_outcomes(passed=2)
