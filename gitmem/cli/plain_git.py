"""git itself, run in the store."""

import sys

import click

from gitmem.cli.framework import App, Command, pass_app


class _Passthrough(Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """gitmem's options count at the start and the end of the line. The rest, `--` too, is git's."""
        ours: list[str] = []
        theirs = list(args)
        while theirs:
            if theirs[0] in ("--root", "--as"):
                ours, theirs = ours + theirs[:2], theirs[2:]
            elif theirs[0].startswith(("--root=", "--as=")) or theirs[0] in ("--json", "--help"):
                ours.append(theirs.pop(0))
            elif len(theirs) > 2 and theirs[-2] in ("--root", "--as") and not theirs[-1].startswith("-"):
                ours, theirs = ours + theirs[-2:], theirs[:-2]
            elif theirs[-1].startswith(("--root=", "--as=")) or theirs[-1] == "--json":
                ours.append(theirs.pop())
            else:
                break
        return click.Command.parse_args(self, ctx, [*ours, "--", *theirs])


@click.command(cls=_Passthrough)
@click.argument("arguments", metavar="ARGS...", nargs=-1)
@pass_app
def git(app: App, arguments: tuple[str, ...]) -> None:
    """Run git in the store, as in: gitmem git log --graph --all"""
    from gitmem.operations.plain_git import run_git

    sys.exit(app.run(run_git, list(arguments)))
