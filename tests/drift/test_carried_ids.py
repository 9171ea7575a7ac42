"""An id that the server makes anew excuses nothing else."""

from tests.support.notes import check, open_session, statuses
from tests.support.processes import canned, stdio


def record(cassette, server, **calls):
    with stdio("record", cassette, "--", *server) as client:
        use = open_session(client)
        for tool, arguments in calls.items():
            use(tool, **arguments)
        client.finish()


def test_a_quantity_or_a_price_is_no_id(cassette):
    def server(number, price):
        return canned(find={"id": number}, stock={"quantity": number}, quote={"eur": price}, ok={})

    calls = {"find": {}, "stock": {"id": 3}, "quote": {}, "ok": {"eur": "129.99"}}
    record(cassette, server(3, "129.99"), **calls)
    results = check(cassette, server=server(4, "1299.90"))[1]
    assert statuses(results) == {"stock": "drift", "quote": "drift"}


def test_a_number_in_an_earlier_text_is_no_id(cassette):
    record(
        cassette,
        canned(say={"text": "page 1"}, find={"id": 1}, get={}),
        say={},
        find={},
        get={"id": 1},
    )
    assert check(cassette, server=canned(say={"text": "page 1"}, find={"id": 2}, get={})) == (0, {})


def test_an_update_gives_no_id_to_two_things(cassette):
    def server(*ids):
        return canned(find={"id": ids[-1]}, get={}, all={"rows": [{"id": each} for each in ids]})

    record(cassette, server(2), find={}, get={"id": 2}, all={})
    status, results = check(cassette, "--update", server=server(2, 3))
    assert (status, "gives a recorded id to something else" in results["all"][1]) == (1, True)


def test_a_write_that_fails_now_is_not_updated_alone(cassette):
    record(cassette, canned(put={}, look={"a": 1}), put={}, look={})
    options, server = ("--update", "--allow-writes"), canned(put=None, look={})
    status, results = check(cassette, *options, "--tool", "put", server=server)
    assert (status, "the write fails now" in results["put"][1]) == (1, True)
    before = cassette.read_bytes()
    assert (check(cassette, *options, server=server)[0], cassette.read_bytes()) == (1, before)
