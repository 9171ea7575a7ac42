import pytest

from tests.support.notes import open_session, recording
from tests.support.processes import stdio


def record_read_write_read(path, *changes):
    with recording(path, *changes) as use:
        use("count")
        use("add", text="a")
        use("count")
        use("add", text="b")
        use("count")
    return path


@pytest.fixture(scope="module")
def annotated(tmp_path_factory):
    return record_read_write_read(tmp_path_factory.mktemp("state") / "notes.jsonl")


def replay(cassette, steps, *options):
    """A dot reads, and a letter writes."""
    with stdio("serve", cassette, *options) as client:
        use = open_session(client)
        answers = [use("count") if step == "." else use("add", text=step) for step in steps]
        assert client.finish()[0] == 0
    return [each["count"] for each in answers if "count" in each], client.stderr


@pytest.mark.parametrize(("steps", "counts"), [("a.", [1]), ("..a..b.", [0, 0, 1, 1, 2])])
def test_a_read_fits_the_writes_so_far(annotated, steps, counts):
    seen, log = replay(annotated, steps)
    assert seen == counts
    assert "warning" not in log


def test_writes_in_another_order_get_the_nearest_read_and_a_warning(annotated):
    seen, log = replay(annotated, "ba.")
    assert seen == [2]
    assert "the writes before it were made in another order" in log.splitlines()[-1]


def test_without_annotations_the_order_is_kept_and_a_stale_answer_is_warned_of(cassette):
    record_read_write_read(cassette, "unannotated")
    seen, log = replay(cassette, "a..")
    assert seen == [0, 1]
    assert log.count("it predates the possible write tools/call add") == 1
