"""One protected FastMCP server at a time. POST /setup replaces it, so that a test pays for one start of Python."""

import asyncio
import sys

import uvicorn
from fastmcp import FastMCP
from fastmcp.server.auth import RemoteAuthProvider
from fastmcp.server.auth.providers.in_memory import InMemoryOAuthProvider
from fastmcp.server.auth.providers.jwt import StaticTokenVerifier
from mcp.server.auth.settings import ClientRegistrationOptions
from pydantic import AnyHttpUrl, TypeAdapter
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount

current = None
tasks = []


def build(setup):
    """The values of authorization_servers and routes are Python, as the advice gives it."""
    if setup.get("authorization_servers"):
        servers = eval(setup["authorization_servers"], {"AnyHttpUrl": AnyHttpUrl, "TypeAdapter": TypeAdapter})
        auth = RemoteAuthProvider(StaticTokenVerifier({}), servers, base_url=setup["base_url"])
    else:
        auth = InMemoryOAuthProvider(setup["base_url"], client_registration_options=ClientRegistrationOptions(enabled=True))
    app = FastMCP("protected", auth=auth).http_app(path="/mcp")
    if not setup.get("mount"):
        return app, app
    routes = eval(setup.get("routes") or "[]", {"auth": auth})
    return Starlette(routes=[*routes, Mount(setup["mount"], app)]), app


async def run(app, started):
    async with app.lifespan(app):
        started.set()
        await asyncio.Event().wait()


async def serve(scope, receive, send):
    global current
    if scope["path"] != "/setup":
        return await current(scope, receive, send)
    current, app = build(await Request(scope, receive).json())
    started = asyncio.Event()
    tasks.append(asyncio.create_task(run(app, started)))
    await started.wait()
    await Response(status_code=204)(scope, receive, send)


uvicorn.run(serve, host="127.0.0.1", port=int(sys.argv[1]), lifespan="off", log_level="warning")
