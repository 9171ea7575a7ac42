"""A client on the official SDK that knows nothing of mcp-replay: `unchanged.py URL [OTHER_URL]`.

It signs in if it is asked to. The tool ends only once the client has answered its progress.
"""

import asyncio
import os
import shlex
import subprocess
import sys

import httpx2
from mcp import Client
from mcp.client.oauth import BrowserAuth


async def open_url(url):
    subprocess.Popen(shlex.split(os.environ["BROWSER"].replace("%s", shlex.quote(url))))


async def main(url, other=None):
    async with Client(url, auth=BrowserAuth("test", open_url=open_url)) as client:
        released = asyncio.Event()

        async def on_progress(done, *_):
            print("progress", done)
            await client.call_tool("release")
            released.set()

        print((await client.call_tool("hold", progress_callback=on_progress)).content[0].text)
        await released.wait()  # The SDK raises if an answer comes while it closes.
    if other is not None:
        with httpx2.stream("GET", other) as response:
            certificate = (
                response.extensions["network_stream"].get_extra_info("ssl_object").getpeercert()
            )
        print("issued by", certificate["issuer"][0][0][1])


asyncio.run(main(*sys.argv[1:]))
