"""The floor: an SDK server whose one tool makes a durable pygit2 commit, of the same shape as an append."""

import sys
import time
from typing import Any

import anyio
import mcp_types as types
import pygit2
from mcp.server import Server
from mcp.server.stdio import stdio_server

pygit2.settings.enable_fsync_gitdir(True)
repository = pygit2.Repository(sys.argv[1])
BRANCH = "refs/heads/ns/claude"


def with_line(tree: Any, parts: list[str], line: bytes) -> pygit2.Oid:
    builder = repository.TreeBuilder(tree)
    if len(parts) > 1:
        builder.insert(parts[0], with_line(tree[parts[0]], parts[1:], line), pygit2.GIT_FILEMODE_TREE)
    else:
        before = tree[parts[0]].data if parts[0] in tree else b""
        builder.insert(parts[0], repository.create_blob(before + line), pygit2.GIT_FILEMODE_BLOB)
    return builder.write()


async def list_tools(*_: Any) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[types.Tool(name="append", input_schema={"type": "object"})])


async def call_tool(_: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
    tip, who = repository.references[BRANCH].peel(pygit2.Commit), pygit2.Signature("claude", "claude@gitmem")
    line = f"\n{(params.arguments or {})['content']}\n".encode()
    tree = with_line(tip.tree, ["memory", "claude", time.strftime("%Y-%m-%d.md")], line)
    commit = repository.create_commit(BRANCH, who, who, "Note", tree, [tip.id])
    return types.CallToolResult(content=[types.TextContent(text=str(commit))])


async def main() -> None:
    server = Server("floor", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


anyio.run(main)
