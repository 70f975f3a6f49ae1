"""What all commands share: the common options, the caller, and how failures end."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import click

from gitmem.base import limits
from gitmem.base.errors import GitmemError, Invalid, Unavailable
from gitmem.cli import output
from gitmem.rules.branches import OWNER
from gitmem.rules.store_places import CLIENT_VARIABLE, PROJECT_VARIABLE, Places, absolute, default_root, find_places

if TYPE_CHECKING:
    from gitmem.memory.memory import Memory
    from gitmem.operations.operation import Operation
    from gitmem.rules.access import Caller

P = ParamSpec("P")
T = TypeVar("T")
# By section of the help: each module, and its commands. A module loads only when one of them runs.
COMMANDS = {
    "Start": {"start": "init demo serve", "connect": "connect", "context": "context"},
    "Notes": {
        "notes": "add search get list update attach",
        "wiki": "wiki",
        "filters": "filter",
        "names": "projects tags",
    },
    "Review": {
        "review": "review",
        "tidy": "tidy",
        "proposals": "propose proposals accept reject comment withdraw reopen",
    },
    "History": {"history": "history why revert", "plain_git": "git"},
    "Keep": {"keep": "remote sync clone backup restore purge", "transfer": "import export"},
    "Run": {
        "admin": "status config doctor allow completion",
        "tokens": "token",
        "embeddings": "embeddings",
        "hooks": "hook",
    },
}
_MODULES = {
    name: module for section in COMMANDS.values() for module, names in section.items() for name in names.split()
}
# What people try, and the command that does it.
_OTHER_WORDS = {
    "help": "--help",
    "delete": "update TARGET --mode delete",
    "rm": "update TARGET --mode delete",
    "disconnect": "connect CLIENT --remove",
    "log": "history",
    "undo": "revert",
}
_TAKING_A_PROJECT = (
    "serve context add search get update tags review tidy propose proposals accept history why import export status"
)
# What agents' programs set for the commands that they run.
AGENT_VARIABLES = (
    "AI_AGENT",
    "CLAUDECODE",
    "CODEX_SANDBOX",
    "CODEX_THREAD_ID",
    "CURSOR_AGENT",
    "GEMINI_CLI",
    "OPENCLAW_SHELL",
)
_LONG_OPTION = re.compile(r"--[a-z][a-z-]*(=.*)?", re.DOTALL)


@dataclass
class App:
    root: str | None = None
    acting_as: str | None = None
    project: str | None = None
    json: bool = False

    @cached_property
    def places(self) -> Places:
        return find_places(os.environ, self.root)

    @cached_property
    def memory(self) -> "Memory":
        from gitmem.admin.job_starter import JobStarter
        from gitmem.memory.memory import Memory

        memory = Memory(self.places, jobs=JobStarter(self.places, tethered=False))
        memory.reading_creates_store = False
        return memory

    @cached_property
    def caller(self) -> "Caller":
        from gitmem.rules.access import Caller

        # An agent that is refused a tool must not become the owner by running gitmem, even under a terminal.
        at_terminal = sum(map(os.isatty, (0, 1, 2))) >= 2 and not any(map(os.environ.get, AGENT_VARIABLES))
        pinned = Caller.named(os.environ.get(CLIENT_VARIABLE), pinned=True)
        if self.acting_as is not None:
            return self.placed(Caller.named(self.acting_as, pinned=True))
        if pinned.client in (None, OWNER):
            return self.placed(Caller(OWNER, pinned=True) if at_terminal else Caller())
        return self.placed(pinned)

    def placed(self, caller: "Caller") -> "Caller":
        """A caller who works in the project that is named, or else in this process's folder."""
        project = self.project or os.environ.get(PROJECT_VARIABLE, "").strip()
        return replace(caller, project=project, folder=_folder(), may_abbreviate=bool(self.project))

    def page(self, path: str | None) -> str | None:
        """A path to send text to. Beside --project, `project` is that one's page, and that project must exist."""
        return f"project:{self.project}" if self.project and (path or "").lower() == "project" else path

    def choose_root(self, folder: str | None) -> None:
        """Take the root from a command's argument."""
        if folder and self.root and absolute(folder) != absolute(self.root):
            raise Invalid("FOLDER and --root name different folders.", "Give only one.")
        self.root = folder or self.root

    def not_the_default(self) -> str | None:
        """What to tell a person who has just made a store beside the one that commands go on using."""
        default, root = default_root(self.places.user_settings), shlex.quote(str(self.places.root))
        if default == self.places.root:
            return None
        return (
            f"Your default memory, which connected agents use, is still {default}. Commands use this one when you run "
            f"them in {root}, or give --root. To make it the default, run: gitmem init --default {root}"
        )

    def call(self, name: str, /, **arguments: Any) -> dict[str, Any]:
        from gitmem.operations import call_tool

        if self.root and not self.places.root.exists() and default_root(self.places.user_settings):
            self.memory.ensure_store(create=False)  # beside a store that is in use, a slip is likelier than a new one
        return call_tool(self.memory, self.caller, name, arguments)

    def pages(self, name: str, /, **arguments: Any) -> Iterator[dict[str, Any]]:
        while True:
            yield (page := self.call(name, **arguments))
            arguments["cursor"] = page["nextCursor"]
            if not page["nextCursor"]:
                return

    def run(self, operation: "Operation[P, T]", /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Invoke an operation that is not a tool."""
        from gitmem.operations.operation import invoke

        return invoke(self.memory, self.caller, operation, *args, **kwargs)

    def show(self, result: Any, for_people: Callable[[], Any] | str) -> None:
        if self.json:
            output.json(result)
        elif isinstance(for_people, str):
            output.say(for_people)
        else:
            for_people()

    def report(self, error: GitmemError) -> None:
        from gitmem.base.refusals import failure

        shown = failure(error)
        if self.json:
            output.json(shown)
        output.problem(shown["error"]["message"], output.with_commands(shown["error"]["hint"]))


def _folder() -> Path | None:
    try:
        return Path.cwd()
    except FileNotFoundError:  # it has been deleted, as a finished worktree is
        return None


pass_app = click.make_pass_decorator(App, ensure=True)


def _common_options() -> list[click.Parameter]:
    def remember(context: click.Context, option: click.Parameter, value: Any) -> None:
        if value not in (None, False):
            setattr(context.ensure_object(App), option.name or "", value)

    shared: dict[str, Any] = {"expose_value": False, "callback": remember}
    return [
        click.Option(["--root"], type=click.Path(), metavar="FOLDER", help="The workspace.", **shared),
        click.Option(["--as", "acting_as"], metavar="CLIENT", help="Act as this client.", **shared),
        click.Option(["--project"], metavar="NAME", help="The project, in place of this folder's.", **shared),
        click.Option(["--json"], is_flag=True, help="Print JSON.", **shared),
    ]


class Command(click.Command):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += _common_options()

    def invoke(self, ctx: click.Context) -> Any:
        name = ctx.command_path.split()[1]
        if ctx.ensure_object(App).project and name not in _TAKING_A_PROJECT.split():
            raise Invalid(f"--project has no effect on `{name}`.", "Nothing was done. Leave it out.")
        return super().invoke(ctx)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Text that starts with a dash, such as a list item or a diff, is text. So it goes after a `--`."""
        known = {name: each for each in self.get_params(ctx) for name in each.opts + each.secondary_opts}
        options, texts, rest = list[str](), list[str](), iter(args)
        for word in rest:
            option = known.get(word[:2] if re.fullmatch(r"-[a-z]\d+", word) else word)
            if word == "--":
                texts += rest
            elif isinstance(option, click.Option) and word in known and not option.is_flag:
                if (value := next(rest, None)) is None:
                    return super().parse_args(ctx, [*options, word])  # for click to say that the value is missing
                options += [word, value]
            elif isinstance(option, click.Option) or _LONG_OPTION.fullmatch(word):
                options.append(word)
            else:
                texts.append(word)
        try:
            return super().parse_args(ctx, [*options, "--", *texts] if texts else options)
        except click.UsageError as error:
            if "extra argument" in error.message:
                ctx.fail(f"{error.message}. Put text that has spaces in quotes.")
            raise


class Group(click.Group):
    command_class = Command

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += _common_options()


class TopGroup(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        defined = vars(import_module(f"gitmem.cli.{_MODULES[cmd_name]}")).values()
        return next(each for each in defined if isinstance(each, click.Command) and each.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            meant = _OTHER_WORDS.get(args[0]) or "".join(get_close_matches(args[0], _MODULES, 1, 0.7))
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean `gitmem {meant}`?" if meant else ""))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, modules in COMMANDS.items():
            found = (self.get_command(ctx, name) for name in " ".join(modules.values()).split())
            with formatter.section(title):
                formatter.write_dl([(f"{each.name:10}", each.get_short_help_str(90)) for each in found if each])

    def invoke(self, ctx: click.Context) -> Any:
        app = ctx.ensure_object(App)
        try:
            return super().invoke(ctx)
        except GitmemError as error:
            app.report(error)
        except BrokenPipeError:
            raise
        except OSError as error:
            app.report(
                Unavailable(
                    f"{error.filename or 'A file'} cannot be used: {error.strerror}.",
                    "Check the path, and that its disk has room.",
                )
            )
        sys.exit(1)


def command(name: str | None = None, **settings: Any) -> Callable[[Callable[..., Any]], Command]:
    """A command whose first argument is the App."""
    return lambda function: click.command(name, cls=Command, **settings)(pass_app(function))


def text_argument(function: Callable[..., Any]) -> Callable[..., Any]:
    """TEXT, or --content, or --file; the command gets `text` and `file`, for read_text."""
    function = click.option("--file", "-f", type=click.Path(dir_okay=False), help="Read the text from a file.")(
        function
    )
    function = click.option("--content", help="The same as TEXT.")(function)
    return click.argument("text", required=False)(function)


def read_text(text: str | None, content: str | None, file: str | None, *, needed: bool = True) -> str | None:
    """`-`, or no text at all when some is needed, reads standard input."""
    if sum(each is not None for each in (text, content, file)) > 1:
        raise Invalid("The text was given twice.", "Use only one of TEXT, --content and --file.")
    text = content if text is None else text
    if not file and text != "-" and (text is not None or not needed):
        return text
    if not file and text is None and os.isatty(0):
        raise Invalid("No text was given.", "Give it as an argument, with --file, or on standard input.")
    with open(file or 0, "rb", closefd=bool(file)) as source:
        data = source.read(limits.REQUEST.most)
    limits.CONTENT.check(len(data) - 5, "The text")
    return data.decode("utf-8-sig", errors="surrogateescape").replace("\r\n", "\n").removesuffix("\n")
