"""Runs the Python SDK's client against each target in the job on stdin, and prints where each stopped."""

import json
import logging
import sys

import anyio
import httpx
from mcp import ClientSession, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

job = json.load(sys.stdin)
logging.disable(logging.CRITICAL)
# Reading the certificates for each client would take most of the time.
httpx._transports.default.create_ssl_context = lambda context=httpx.create_ssl_context(), **_: context


def transport_of(target):
    if target["over"] == "stdio":
        return stdio_client(StdioServerParameters(command=target["command"][0], args=target["command"][1:]))
    return sse_client(target["url"]) if target["over"] == "sse" else streamable_http_client(target["url"])


async def run(target):
    result = {"step": "connect"}
    try:
        async with transport_of(target) as streams, ClientSession(streams[0], streams[1]) as session:

            async def connect():
                await session.initialize()
                # notifications/initialized is sent in the background, so its failure shows only in the next request.
                await session.send_ping()

            steps = {
                "connect": connect,
                "tools/list": session.list_tools,
                "resources/list": session.list_resources,
                "resources/templates/list": session.list_resource_templates,
                "prompts/list": session.list_prompts,
                "tools/call": lambda: session.call_tool(job["tool"], {"city": "Bern"}),
                "resources/read": lambda: session.read_resource(job["resource"]),
                "prompts/get": lambda: session.get_prompt(job["prompt"]),
            }
            for result["step"], take in steps.items():
                with anyio.fail_after(job["seconds"]):
                    await take()
            result["step"] = ""
    except Exception as error:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        result["error"] = repr(error)
    return result


async def main():
    results = [None] * len(job["targets"])
    waiting = iter(enumerate(job["targets"]))

    async def work():
        for i, target in waiting:
            results[i] = await run(target)

    async with anyio.create_task_group() as group:
        for _ in range(job["parallel"]):
            group.start_soon(work)
    json.dump(results, sys.stdout)


anyio.run(main)
