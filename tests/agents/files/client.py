"""Drives the server with the official Python client: both eras of the protocol, over HTTP and stdio."""

import asyncio
import json
import os
import sys
import warnings

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

URL, TOKEN = os.environ["SETPOINT_URL"], os.environ["SETPOINT_TOKEN"]


async def exercise(transport, mode, name):
    updated = asyncio.Event()

    async def on_message(message):
        if getattr(message, "method", None) == "notifications/resources/updated":
            updated.set()

    async with Client(transport, mode=mode, message_handler=on_message) as client:
        assert (client.session.protocol_version == "2026-07-28") == (mode == "auto")
        assert "deploy" in [tool.name for tool in (await client.list_tools()).tools]
        widget = {"kind": "Widget", "name": name}

        async def call(tool, progress=None, **arguments):
            result = await client.call_tool(tool, widget | arguments, progress_callback=progress)
            assert not result.is_error, result
            return result.structured_content

        await call("apply", spec={"size": 1})
        assert (await call("get"))["spec"]["size"] == 1
        refused = await client.call_tool("apply", widget | {"spec": {"sise": 1}})
        assert refused.is_error and "size" in refused.content[0].text

        uri = f"setpoint://namespaces/default/widgets.example.com/{name}"
        assert uri in [str(one.uri) for one in (await client.list_resources()).resources]
        if mode == "legacy":
            await client.subscribe_resource(uri)
            await call("apply", spec={"size": 2})
            await updated.wait()
        else:
            async with client.listen(resource_subscriptions=[uri]) as events:
                await call("apply", spec={"size": 2})
                await anext(aiter(events))
        assert json.loads((await client.read_resource(uri)).contents[0].text)["spec"]["size"] == 2

        told = asyncio.Event()

        async def on_progress(*_):
            told.set()

        waiting = asyncio.create_task(call("wait", on_progress, condition="Deleted", timeout=100))
        await told.wait()
        await call("delete")
        assert (await waiting)["met"]
    print(name, "passed")


async def main():
    for mode in ["legacy", "auto"]:
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=100, trust_env=False) as http:
            await exercise(streamable_http_client(f"{URL}/mcp", http_client=http), mode, f"http-{mode}")
        await exercise(StdioServerParameters(command=sys.argv[1], args=["mcp"], env=dict(os.environ)), mode, f"stdio-{mode}")


warnings.simplefilter("ignore")
asyncio.run(asyncio.wait_for(main(), 200))
