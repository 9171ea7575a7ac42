"""`run` with a folder: recording, replaying, and what the client is told."""

import json
import sys

import pytest

from tests.support.folders import CALLS, agent, entry, files_in, record, run, write_config
from tests.support.notes import notes
from tests.support.processes import canned, listen

pytestmark = pytest.mark.slow
CONFIG = "--config", "mcp.json"
SHOW = [sys.executable, "-S", "-c", "import sys; print(open(sys.argv[1]).read())", "{config}"]
SECRET = "zebra77Qw8Er7Ty99"


def test_it_records_once_and_then_needs_no_program_and_no_secret(tmp_path):
    (program := tmp_path / "server").symlink_to(sys.executable)
    local = entry([str(program), *notes()[1:]], env={"API_KEY": "${MY_KEY}"})
    with listen("proxy", "--", *notes("sad")) as remote:
        web = {"type": "http", "url": remote.url, "headers": {"x-api-key": "${MY_KEY}"}}
        write_config(tmp_path, a=local, b=web, unused=local)
        live = record(tmp_path, MY_KEY=SECRET)
    assert b'b status {"mood": "sad"}' in live
    kept = files_in(tmp_path)
    assert list(kept) == ["a.jsonl", "b.jsonl", "unused.jsonl"]
    assert SECRET.encode() not in b"".join(kept.values())

    program.unlink()
    for options, variables in ((CONFIG, {}), (CONFIG, {"CI": "1"}), ((), {})):
        done = run(tmp_path, *options, **variables)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (0, live, 1)
        assert "answers: 5 recorded" in done.stderr
    assert files_in(tmp_path) == kept
    served = json.loads(run(tmp_path, client=SHOW).stdout)["mcpServers"]
    assert [sorted(served[name]) for name in "ab"] == [["args", "command"], ["type", "url"]]


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_another_transport(recorded, transport):
    done = run(recorded, "--listen", transport)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, b'a count {"count": 1}')


def test_a_miss_on_any_server_fails_the_run(recorded):
    done = run(recorded, client=agent("a/status", "b/clock"))
    assert done.returncode == 1
    assert "no recording of tools/call clock in tapes/b.jsonl" in done.stderr


def test_a_server_without_a_cassette_matters_only_if_it_is_called(recorded):
    write_config(recorded, c=entry(["no-such-program"]))
    assert run(recorded, *CONFIG, CI="1").returncode == 0
    done = run(recorded, *CONFIG, client=agent("c/status"), CI="1")
    assert (done.returncode, "initialize in tapes/c.jsonl" in done.stderr) == (1, True)


def test_a_new_server_is_recorded_while_the_others_replay(recorded):
    before = files_in(recorded)
    write_config(recorded, c=entry(notes()))
    record(recorded, client=agent(*CALLS, "c/status"))
    assert files_in(recorded).items() > before.items()
    assert run(recorded, client=agent("c/status")).returncode == 0


def test_new_episodes_go_to_their_own_server(recorded):
    before = files_in(recorded)
    record(recorded, "--record-mode", "new_episodes", client=agent("a/status", "b/clock"))
    assert [files_in(recorded)[name] == before[name] for name in before] == [True, False]
    assert run(recorded, client=agent("b/clock")).returncode == 0


@pytest.mark.parametrize(
    ("server", "words", "status", "message"),
    [
        (["no-such-program"], CALLS, 3, "server 'b': cannot start the server"),
        (["false"], CALLS, 3, "server 'b': tapes/b.jsonl could not be recorded"),
        (["false"], (*CALLS, "fragile"), 1, "server 'b': tapes/b.jsonl could not be recorded"),
        (notes("dying"), CALLS, 3, "server 'b': tapes/b.jsonl could not be recorded"),
        (notes(), (*CALLS, "5"), 5, "a.jsonl was not written, since the client exited"),
    ],
)
def test_after_a_failure_no_cassette_is_replaced(recorded, server, words, status, message):
    before = files_in(recorded)
    write_config(recorded, a=entry(notes("sad")), b=entry(server))
    done = run(recorded, *CONFIG, "--record-mode", "all", client=agent(*words))
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr
    after = files_in(recorded)
    assert after.items() >= before.items()
    assert after.keys() - before.keys() <= {"a.jsonl.partial", "b.jsonl.partial"}


def test_a_secret_that_passes_between_servers_is_in_neither_cassette(tmp_path):
    vault = canned(open={"structuredContent": {"password": SECRET}})
    own = entry(notes(), env={"OTHER_TOKEN": "lion55Zx4Cv3Bn22"})
    write_config(tmp_path, a=entry(vault), c=own)
    client = agent("a/open", 'b/add/{"text": $}', 'b/add/{"text": "lion55Zx4Cv3Bn22"}')
    assert SECRET.encode() in record(tmp_path, client=client)
    stored = b"".join(files_in(tmp_path).values())
    assert (SECRET.encode() in stored, b"lion55" in stored) == (False, False)
    assert run(tmp_path, client=client).returncode == 0


def test_names_stay_inside_the_folder_and_are_kept(tmp_path):
    names = "../up", "/tmp/x", "my.server", "é ü", "..", "moved"
    write_config(tmp_path, **dict.fromkeys(names, entry(notes())))
    record(tmp_path, client=agent("my.server/status"))
    assert sorted(each.name for each in tmp_path.iterdir()) == ["mcp.json", "tapes"]
    served = json.loads(run(tmp_path, client=SHOW).stdout)["mcpServers"]
    assert served.keys() == {"a", "b", *names}
    assert run(tmp_path, "--listen", "http", client=agent("my.server/status")).returncode == 0


def test_chosen_and_live_servers(recorded):
    write_config(recorded, b=entry(notes()), off=entry(notes(), disabled=True))
    assert record(recorded, "--server", "a", client=agent("a/status")).startswith(b"servers: a\n")
    done = record(recorded, "--live", "b", client=agent("b/status"))
    assert done == b'servers: a b\nb status {"mood": "glad"}\n'


def test_markers_and_variables(recorded):
    script = 'echo "$1 $2"; echo "$MCP_REPLAY_URL_A $MCP_REPLAY_COMMAND_B"'
    done = run(recorded, client=["sh", "-c", script, "sh", "{url:a}", "{command:b}"])
    markers, variables = done.stdout.splitlines()
    assert (markers, markers.split()[0].endswith(b"/a/mcp")) == (variables, True)


def test_a_changed_server_is_warned_of(recorded):
    write_config(recorded, b=entry(notes("other")))
    assert "b.jsonl was recorded from another server" in run(recorded, *CONFIG).stderr


def test_strict_asks_for_the_calls_of_every_server(recorded):
    assert run(recorded, "--strict").returncode == 0
    done = run(recorded, "--strict", client=agent(*[each for each in CALLS if each[0] == "a"]))
    assert (done.returncode, "status (tapes/b.jsonl" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("options", "client", "message"),
    [
        ((), ["true", "{url}"], "say which server it is, as in {url:a}"),
        ((), ["true", "{command:aa}"], "{command:aa}: no such server"),
        (("--listen", "http"), ["true", "{command:a}"], "has no {command}"),
        (("--server", "c"), ["true"], "tapes/: no server named 'c'. It has: a, b"),
        (("--live", "a"), ["true"], "--live needs the live server"),
        (("--cmd", "true"), ["true"], "several servers come from --config"),
        (CONFIG, ["true"], "the servers 'a' and 'A' would share"),
        ((*CONFIG, "--server", "A"), ["true"], "the servers 'A' and 'a' would share"),
    ],
)
def test_bad_usage(recorded, options, client, message):
    write_config(recorded, A=entry(notes()))
    done = run(recorded, *options, client=client)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_a_name_that_windows_reserves_gets_another_file_unless_it_has_one(tmp_path):
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"aux": entry(notes())}}))
    live = record(tmp_path, client=agent("aux/status"))
    [cassette] = (tmp_path / "tapes").iterdir()
    assert cassette.name.startswith("aux-")
    assert run(tmp_path, client=agent("aux/status")).stdout == live
    cassette.rename(cassette.with_name("aux.jsonl"))
    assert record(tmp_path, client=agent("aux/status")) == live
    assert list(files_in(tmp_path)) == ["aux.jsonl"]


def test_the_servers_keep_their_order_without_the_file(tmp_path):
    servers = {name: entry(notes()) for name in "zam"}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    live = record(tmp_path, client=agent("a/status"))
    assert live.startswith(b"servers: z a m")
    assert run(tmp_path, client=agent("a/status")).stdout == live


def test_recording_again_empties_the_cassette_of_a_server_that_is_no_longer_called(recorded):
    record(recorded, "--record-mode", "all", client=agent("a/status"))
    assert run(recorded, "--strict", client=agent("a/status")).returncode == 0


@pytest.mark.parametrize("options", [["--server", "b"], ["--live", "a"]])
def test_the_secret_of_a_server_that_is_not_recorded_is_removed(tmp_path, options):
    variables = {"MY_TOKEN": (secret := "Kk77secretvalue991"), "REGION": "${NOT_SET_HERE}"}
    write_config(tmp_path, a=entry(notes(), env=variables))
    record(tmp_path, *options, client=agent(f'b/add/{{"text": "{secret}"}}'))
    assert b"<redacted:MY_TOKEN>" in files_in(tmp_path)["b.jsonl"]


def test_a_placeholder_that_is_sent_to_a_live_server_gets_a_warning(tmp_path):
    write_config(tmp_path)
    done = run(tmp_path, "--config", "mcp.json", client=agent('b/add/{"text": "<redacted:key>"}'))
    assert "sends the live server a placeholder" in done.stderr


def test_a_disabled_server_that_is_asked_for_is_enabled(tmp_path):
    write_config(tmp_path, b=entry(notes(), disabled=True))
    shown = run(tmp_path, *CONFIG, "--server", "b", client=["cat", "{config}"]).stdout
    assert json.loads(shown)["mcpServers"]["b"]["disabled"] is False
