"""Builds what a bare client sends, and cassettes of it."""

import json

from tests.support.processes import PUPPET, stdio

STATELESS = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
MISS, RELAY_FAILURE = -31001, -31002
INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}


def request(method, params=None, *script, id=1, **meta):
    """`script` tells the puppet server what to do."""
    meta |= {"script": script} if script else {}
    params = (params or {}) | ({"_meta": meta} if meta else {})
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def call(tool, arguments=None, *script, id=1, **meta):
    return request(
        "tools/call", {"name": tool, "arguments": arguments or {}}, *script, id=id, **meta
    )


def initialize(*script, version="2025-11-25", capabilities=None, id=0):
    identity = {"name": "bare", "version": "1"}
    params = {
        "protocolVersion": version,
        "capabilities": capabilities or {},
        "clientInfo": identity,
    }
    return request("initialize", params, *script, id=id)


def result(content, id=1):
    return {"jsonrpc": "2.0", "id": id, "result": content}


def error(code, text="refused", id=1):
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": text}}


def cancel(request_id):
    return {
        "jsonrpc": "2.0",
        "method": "notifications/cancelled",
        "params": {"requestId": request_id},
    }


def record_puppet(cassette, *requests, options=()):
    """Record one take in which each request is answered before the next. Returns the answers."""
    answers = []
    with stdio("record", cassette, *options, "--", *PUPPET) as client:
        for each in requests:
            client.send(each)
            if "id" in each:
                answers.append(client.answer())
        assert client.finish()[0] == 0
    return answers


def lines_of(cassette):
    return [json.loads(line) for line in cassette.read_bytes().split(b"\n")[:-1]]


def tools_in(cassette):
    messages = [line["message"] for line in lines_of(cassette) if "message" in line]
    return [each["params"]["name"] for each in messages if each.get("method") == "tools/call"]
