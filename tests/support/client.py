"""Runs our own client on the lawful server."""

import json
import sys

import pytest

from tests.support.processes import ROOT, run_cli

VERSIONS = ("2026-07-28", "2025-11-25")
in_each_era = pytest.mark.parametrize("version", VERSIONS)


def lawful(*flaws):
    return [sys.executable, "-S", str(ROOT / "tests/support/servers/lawful.py"), *flaws]


def ask(*arguments, flaws=(), version=None, **options):
    pin = ["--protocol-version", version] if version else []
    return run_cli(*arguments, *pin, "--", *lawful(*flaws), **options)


def call(name, values, *options, **settings):
    return ask("tool", "call", name, "--json-args", json.dumps(values), *options, **settings)


def printed(done, status=0):
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)
