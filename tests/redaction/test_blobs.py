import base64
import json

from tests.support.client import call, printed
from tests.support.processes import run_cli


def resource(content):
    blob = base64.b64encode(content).decode()
    return {"type": "resource", "resource": {"uri": "file:///a", "blob": blob}}


def test_a_servers_blob_of_text_loses_its_secrets_and_its_call_still_replays(cassette):
    files = b"DEBUG=1\nDB_PASSWORD=Wint3r-Harb0ur\n", b"\x89PNG password=Other-Harb0ur1", b"plain"
    sent = {"content": list(map(resource, files))}
    assert call("give", sent, "--record", cassette).returncode == 0
    options = "--json-args", json.dumps(sent), "--cassette", cassette, "-f", "json"
    replayed = printed(run_cli("tool", "call", "give", *options))["content"]
    assert [base64.b64decode(each["resource"]["blob"]) for each in replayed] == [
        b"DEBUG=1\nDB_PASSWORD=<redacted:DB_PASSWORD>\n",
        *files[1:],
    ]
