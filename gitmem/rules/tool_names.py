"""What each client's model must call a tool, and what a person runs in its place."""

import re

SERVER_NAME = "gitmem"
_PREFIXES = {
    "claude": f"mcp__{SERVER_NAME}__",
    # Its models call tools from JavaScript, in `exec`.
    "codex": f"tools.mcp__{SERVER_NAME}__",
    "gemini": f"mcp_{SERVER_NAME}_",
    "openclaw": f"{SERVER_NAME}__",
}
TOOL_NAME = re.compile(
    r"(?<![\w/.])(?:memory_(?:search|get|append|list|propose_update|status|proposals|review|update|history|revert|attach|tidy)"
    r"|wiki_get|wiki_update)(?![\w/]|\.\w)"
)
# Those that can remove or replace text. A hook must know them without loading the tools.
CHANGING_TOOLS = ("memory_update", "memory_review", "memory_revert")
_COMMANDS = {"memory_append": "add", "memory_propose_update": "propose"}


def command_for(tool: str) -> str:
    return _COMMANDS.get(tool) or tool.removeprefix("memory_").replace("_", " ")


def name_for(client: str | None, tool: str) -> str:
    return _PREFIXES.get(client or "", "") + tool
