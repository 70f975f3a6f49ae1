"""What each client's model must call a tool."""

SERVER_NAME = "gitmem"
_PREFIXES = {
    "claude": f"mcp__{SERVER_NAME}__",
    # Its models call tools from JavaScript, in `exec`.
    "codex": f"tools.mcp__{SERVER_NAME}__",
    "gemini": f"mcp_{SERVER_NAME}_",
    "openclaw": f"{SERVER_NAME}__",
}


def name_for(client: str | None, tool: str) -> str:
    return _PREFIXES.get(client or "", "") + tool
