"""The demo: real servers for three agents in two projects, and then the real repository."""

import json
import shutil
import sys
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import anyio
from mcp import Client, StdioServerParameters
from mcp_types import TextContent

from gitmem.base.errors import Unavailable
from gitmem.cli import output
from gitmem.cli.framework import App
from gitmem.cli.output import Styled
from gitmem.cli.proposal_view import show_diff
from gitmem.markdown.wiki import without_frame
from gitmem.memory.memory import WHOLE_STORE, Memory
from gitmem.operations.operation import invoke
from gitmem.operations.plain_git import commit_graph
from gitmem.rules.projects import page_of
from gitmem.rules.store_places import CLIENT_VARIABLE, find_places

_NOTE = "The staging queue moved to port 5672 when we switched to RabbitMQ."
_API, _SHOP = "acme/billing-api", "acme/storefront"
# Each server's client, and the repository that it works in.
_SERVERS = {
    "claude": ("claude", _API),
    "codex": ("codex", _API),
    "codex, next door,": ("codex", _SHOP),
    "openclaw": ("openclaw", None),
}
_PAGE = page_of(_API)
_TESTS = {"claude": "Run the tests with `make test`.", "codex, next door,": "Run the tests with `pnpm vitest`."}
_FACT = "- The staging queue listens on port 5672."


class _Story:
    def __init__(self, clients: dict[str, Client], *, quiet: bool) -> None:
        self._clients = clients
        self.quiet = quiet
        self.calls: list[dict[str, Any]] = []

    def tell(self, *parts: str | Styled) -> None:
        if not self.quiet:
            output.say(*parts)

    async def step(self, who: str, doing: str, tool: str, *, refused: bool = False, **arguments: Any) -> Any:
        self.tell("\n", Styled(who, "bold cyan"), f" {doing}  ", Styled(tool, "dim"))
        reply = await self._clients[who].call_tool(tool, arguments)
        result = json.loads("".join(block.text for block in reply.content if isinstance(block, TextContent)))
        if reply.is_error != refused:
            raise Unavailable(f"The demo's call of {tool} went wrong: {result}", "Please report this.")
        self.calls.append({"client": _SERVERS[who][0], "tool": tool, "result": result})
        return result


def run_demo(app: App, *, keep: bool) -> None:
    root = Path(tempfile.mkdtemp(prefix="gitmem-demo-"))
    try:
        (root / "MEMORY.md").write_text("# Memory\n\n## Infrastructure\n\n- Deploys go out on Thursdays.\n")
        story = anyio.run(_play, root, app.json)
        log = invoke(Memory(find_places({}, str(root))), WHOLE_STORE, commit_graph)
        memory = (root / "MEMORY.md").read_text()
        page = without_frame((root / _PAGE).read_text()).strip() + "\n"
    finally:
        if not keep:
            shutil.rmtree(root, ignore_errors=True)
    story.tell(Styled("\n$ git log --graph\n", "bold"), log, Styled("\n$ cat MEMORY.md\n", "bold"), memory)
    story.tell(Styled(f"In {_PAGE}\n", "bold"), page)
    story.tell(f"The demo's memory is in {root}\n" if keep else "", Styled("To start for real:", "bold"))
    story.tell(
        "    gitmem init              make ~/agent-memory; or name a folder, such as ~/.openclaw/workspace\n"
        "    gitmem connect claude    and codex, openclaw, gemini, cursor\n"
        "    gitmem review            when they have proposed something"
    )
    if app.json:
        output.json({"root": str(root), "calls": story.calls, "log": log, "memory": memory})


def _repository(root: Path, name: str) -> Path:
    """Just enough of a clone for its project to be found."""
    folder = root / "code" / name
    (folder / ".git").mkdir(parents=True, exist_ok=True)
    (folder / ".git/HEAD").write_text("ref: refs/heads/main\n")
    (folder / ".git/config").write_text(f'[remote "origin"]\nurl = git@example.com:{name}.git\n')
    return folder


async def _two_projects(story: _Story) -> None:
    for who, text in _TESTS.items():
        note = await story.step(who, "writes a note.", "memory_append", content=text)
        story.tell(f"    {text}\n    saved for {note['project']}")
    question = "How do I run the tests?"
    for who in ("codex", "codex, next door,"):
        asks = f'asks "{question}" in {_SERVERS[who][1]}.'
        hit = (await story.step(who, asks, "memory_search", query=question))["results"][0]
        story.tell(f"    {hit['snippet']}\n    by {hit['client']}, for {hit['project']}")


async def _play(root: Path, quiet: bool) -> _Story:
    async with AsyncExitStack() as stack:
        clients = {}
        for who, (name, repository) in _SERVERS.items():
            variables = {"MCP_MEMORY_ROOT": str(root), CLIENT_VARIABLE: name}
            folder = _repository(root, repository) if repository else root
            arguments = ["-P", "-m", "gitmem", "serve"]
            server = StdioServerParameters(command=sys.executable, args=arguments, env=variables, cwd=folder)
            clients[who] = await stack.enter_async_context(Client(server))
        story = _Story(clients, quiet=quiet)
        story.tell("Four MCP servers are running on one memory. claude and codex work in the repository")
        story.tell(f"{_API}, and a second codex next door, in {_SHOP}. openclaw is the curator.")
        await _two_projects(story)

        note = await story.step("claude", "writes a note.", "memory_append", content=_NOTE)
        story.tell(f"    {_NOTE}\n    saved in {note['path']}, commit {note['commit'][:7]}")

        question = "Which port does the queue use?"
        hit = (await story.step("codex", f'asks "{question}"', "memory_search", query=question))["results"][0]
        story.tell(f"    {hit['snippet']}\n    by {hit['client']}, {'curated' if hit['curated'] else 'not reviewed'}")

        change = {"target": "MEMORY.md", "heading": "Infrastructure", "content": _FACT}
        refusal = await story.step(
            "codex", "tries to write that into MEMORY.md.", "memory_update", refused=True, **change
        )
        story.tell(Styled(f"    {refusal['error']['code']}: ", "red"), refusal["error"]["message"])

        why = {"rationale": "Claude moved the queue today; every agent needs the port.", "sources": [hit["id"]]}
        doing, for_project = "proposes it instead, for its project's page.", change | {"target": "project"}
        proposed = await story.step("codex", doing, "memory_propose_update", refused=False, **for_project, **why)
        story.tell(f"    opened {proposed['ref']}")

        [seen] = (await story.step("openclaw", "reads the proposal.", "memory_proposals", id=proposed["id"]))[
            "proposals"
        ]
        story.tell(f"    {seen['rationale']}")
        if not quiet:
            show_diff(seen["diff"], indent="    ")

        done = await story.step("openclaw", "accepts it.", "memory_review", id=proposed["id"], action="accept")
        story.tell(f"    {done['status']}, as the merge commit {done['commit'][:7]}")
    return story
