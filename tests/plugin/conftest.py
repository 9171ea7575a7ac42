import pytest

from tests.plugin.suites import PREAMBLE


@pytest.fixture
def suite(pytester):
    """Writes test_notes.py, and gives a function that runs pytest and returns its result."""

    def write(body):
        pytester.makepyfile(test_notes=PREAMBLE + body)
        return lambda *flags: pytester.runpytest_subprocess("-p", "no:hypothesispytest", *flags)

    return write
