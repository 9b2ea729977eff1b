"""A small server on the official Python SDK, over stdio."""

from mcp.server.fastmcp import FastMCP

server = FastMCP("harbour", log_level="ERROR")


@server.tool()
def tide() -> str:
    """Tell the tide."""
    return "high"


server.run()
