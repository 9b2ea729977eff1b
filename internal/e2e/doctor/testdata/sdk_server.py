"""A server of the Python SDK. Its first argument is the transport, and the second a port."""
import os
import sys

from mcp.server.fastmcp import FastMCP

server = FastMCP("real", port=int(sys.argv[2]) if len(sys.argv) > 2 else 0)


@server.tool()
def die() -> str:
    """Ends the process with a traceback."""
    try:
        {}["forecast"]
    except KeyError:
        import traceback

        try:
            raise ValueError("the forecast table is empty")
        except ValueError:
            traceback.print_exc()
    os._exit(1)


server.run(sys.argv[1])
