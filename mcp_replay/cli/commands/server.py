"""`server`: prints a server's identity and capabilities."""

from mcp_replay.cli.options.client import ClientOptions
from mcp_replay.cli.output import json_text, print_json, print_lines, print_text
from mcp_replay.client.session import ClientSession
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.utils.terminal import table


def server(client: ClientOptions) -> None:
    """Print a server's identity, protocol version and capabilities.

    Example: mcp-replay server --url http://localhost:8000/mcp
    """

    async def work(session: ClientSession) -> None:
        opening = session.opening
        if client.is_json:  # Add two fields, so that a script finds them in either era.
            usual = {"protocolVersion": opening.version, "serverInfo": opening.identity}
            return print_json(usual | opening.result)
        keys = filter(opening.identity.get, ("name", "title", "version"))
        identity = [(key, str(opening.identity[key])) for key in keys]
        capabilities = as_object(opening.result.get("capabilities")).items()
        declared = [
            ("capability", f"{key} {json_text(part) if part else ''}") for key, part in capabilities
        ]
        print_lines(table([*identity, ("protocol", opening.version), *declared]))
        if opening.result.get("instructions") and not client.porcelain:
            print_text(f"\n{opening.result['instructions']}")
        return None

    client.run(work)
