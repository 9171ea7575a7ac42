"""A downloaded file or a copied command repeats what the page has shown."""

import os
import subprocess

import pytest
import yaml
from playwright.sync_api import expect

from tests.browser.steps import (
    SHELTER,
    call_with,
    choose,
    copied,
    pasted,
    press,
    result,
    rows,
    saved,
    switch_on,
    tab,
)
from tests.support.client import in_each_era, lawful
from tests.support.folders import record, write_config
from tests.support.messages import lines_of
from tests.support.processes import Listener, run_cli


def test_a_scenario_counts_the_requests_as_its_replay_will(page, workbench, tmp_path):
    workbench("ui", "--", *lawful())
    for kind in ("redirect", "tool_error", None):
        if kind:
            switch_on(page, kind, tool="echo")
        for count in (1, 2):
            call_with(page, "echo", {"count": count})
            expect(result(page).locator(".sent")).to_have_text(f'{{"count":{count}}}')
        tab(page, "Faults")
        if kind:
            press(page, f"Switch off {kind}")
    scenario = saved(page, "Download scenario", tmp_path / "scenario.yaml")
    assert [each["when"] for each in yaml.safe_load(scenario.read_text())["faults"]] == [
        {"tool": ["echo"], "times": 2},
        {"tool": ["echo"], "after": 2, "times": 2},
    ]


@in_each_era
def test_a_copied_call_answers_its_question(page, workbench, tmp_path, version):
    workbench("ui", "--protocol-version", version, "--", *SHELTER, "stdio")
    choose(page, "christen")
    press(page, "Call")
    page.get_by_role("dialog").get_by_label("name").fill("Rex")
    press(page, "Accept")
    expect(result(page)).to_contain_text("Hello, Rex")
    commands = [copied(page)]
    tab(page, "Traffic")
    rows(page).filter(has_text="christen").first.click()
    commands.append(copied(page))

    workbench("ui", "--cassette", saved(page, "Save cassette", tmp_path / "session.jsonl"))
    choose(page, "christen")
    commands.append(copied(page))
    tab(page, "Traffic")
    rows(page).filter(has_text="christen").first.click()
    commands.append(copied(page))
    for command in commands:
        assert f"--protocol-version {version}" in command
        assert "Hello, Rex" in pasted(command).stdout, command


def test_a_copied_call_gets_its_written_answer(page, workbench, tmp_path):
    (file := tmp_path / "answers.yaml").write_text("answers: [{when: {tool: own}, text: Filed}]")
    workbench("ui", "--cassette", "demo", "--answers", file)
    call_with(page, "add_task", {"title": "It's new"})
    press(page, "Write an answer")
    editor = page.get_by_label("Written answer")
    editor.fill(editor.input_value().replace(" a website", " a shed"))
    press(page, "Switch on")
    page.get_by_text("The answer is on").wait_for()
    assert " a shed" in pasted(command := copied(page)).stdout
    assert "Filed" in pasted(command.replace("add_task", "own", 1)).stdout


def test_a_copied_call_is_matched_as_the_page_matches(page, workbench):
    workbench("ui", "--cassette", "demo", "--on-miss", "generate")
    call_with(page, "add_task", {"title": "New"})
    expect(result(page).locator(".status")).to_contain_text("generated")
    done = pasted(copied(page))
    assert (done.returncode, "hours" in done.stdout) == (0, True), done.stderr


def test_the_command_for_a_folders_scenario_serves_all_its_servers(page, workbench, tmp_path):
    write_config(tmp_path)
    record(tmp_path)
    workbench("ui", "--cassette", tmp_path / "tapes")
    page.get_by_label("Server", exact=True).select_option("b")
    switch_on(page, "http_error", tool="status", status="502")
    page.get_by_label("Server", exact=True).select_option("a")
    expect(page.get_by_text("No fault is on")).to_be_visible()
    saved(page, "Download scenario", tmp_path / "scenario.yaml")
    with Listener(["bash", "-c", f"exec {copied(page)}"], cwd=tmp_path) as served:
        urls = served.url, served.url.replace("/a/", "/b/")
        first, second = (run_cli("tool", "call", "status", "--url", each) for each in urls)
    assert (first.returncode, "502" in second.stderr) == (0, True)


def test_a_copied_call_is_not_made_without_its_hidden_password(page, workbench, notes_log):
    workbench("ui", "--", *lawful())
    call_with(page, "write", {"password": "hunter2hunter2"})
    expect(result(page)).to_contain_text("done")
    tab(page, "Traffic")
    rows(page).last.click()
    command = copied(page)
    notes_log()
    assert "PASSWORD" in pasted(command, env=os.environ | {"PASSWORD": ""}).stderr
    assert notes_log() == []
    assert "other-one" in pasted(command, env=os.environ | {"PASSWORD": "other-one"}).stdout


@pytest.mark.parametrize("has_called", [False, True])
def test_the_cassette_on_screen_is_what_is_saved(page, workbench, tmp_path, has_called):
    workbench("demo")
    if has_called:
        call_with(page, "list_tasks", {})
        expect(result(page)).to_contain_text("done")
        assert "add_task" not in saved(page, "Export script", tmp_path / "own.sh").read_text()
        tab(page, "Traffic")
        press(page, "Cassette")
    script = saved(page, "Export script", tmp_path / "session.sh")
    assert script.read_bytes() == subprocess.check_output(["mcp-replay", "export", "demo"])
    lines = lines_of(saved(page, "Save cassette", tmp_path / "session.jsonl"))
    assert any("Build a website" in str(each) for each in lines)


def test_a_script_without_calls_is_refused(page, workbench):
    workbench("ui", "--", *lawful())
    press(page, "Export script")
    expect(page.locator("#toast")).to_contain_text("no answered call")
