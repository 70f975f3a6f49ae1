"""Writing, finding and reading notes."""

import base64
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from gitmem.base import limits
from gitmem.base.errors import Invalid, NotFound
from gitmem.cli import output
from gitmem.cli.framework import App, command, read_text, text_argument
from gitmem.cli.marks import marks_of, outdated_warnings, show_texts
from gitmem.cli.output import Styled

MODES = ("append", "replace", "patch", "rewrite", "promote", "delete")
_corpus = click.option("--corpus", type=click.Choice(["memory", "wiki", "all"]), help="Default: all.")
cursor_option = click.option("--cursor", help="Go on from a `nextCursor`.")
_supersedes = click.option(
    "--supersedes", metavar="ID", multiple=True, help="An earlier note that this corrects, or a handoff that it closes."
)
_expires = click.option("--expires", metavar="WHEN", help="The note's last day, or a span such as 7d.")


def mode_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        click.option("--base", metavar="COMMIT", help="The commit that you read. A rewrite needs it."),
        click.option("--old", metavar="TEXT", help="For replace: text that occurs once."),
        click.option("--heading", help="The section to append to, rewrite or delete."),
    ):
        function = option(function)
    return function


def edit_options(function: Callable[..., Any]) -> Callable[..., Any]:
    function = click.option("--mode", type=click.Choice(MODES), help="Default: append.")(mode_options(function))
    return click.argument("target")(text_argument(function))


def _metadata(metadata: str | None, **named: Any) -> dict[str, Any]:
    try:
        fields = dict(json.loads(metadata or "{}").items())
    except (ValueError, AttributeError, RecursionError):
        raise Invalid("--metadata is not a JSON object.", """Write it as in '{"tags": ["ops"]}'.""") from None
    if len(named.get("supersedes") or ()) == 1:
        [named["supersedes"]] = named["supersedes"]
    return fields | {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in named.items()
        if value not in (None, ())
    }


@command()
@text_argument
@click.option("--tag", "-t", "tags", multiple=True, help="Repeatable. #tags in the text count too.")
@click.option("--private", "visibility", flag_value="private", default=None, help="Only for its writer and the owner.")
@click.option("--pin", "pinned", is_flag=True, default=None, help="Keep it at the top of the timeline.")
@click.option("--reply-to", "replyTo", metavar="ID", help="Make it a comment on that entry.")
@click.option("--react", "reaction", metavar="EMOJI", help="With --reply-to: make it a reaction.")
@click.option("--link", "links", multiple=True, metavar="ID", help="An entry or a path that it refers to.")
@_supersedes
@_expires
@click.option("--handoff", is_flag=True, default=None, help="It says where work stopped, for whoever goes on.")
@click.option("--metadata", metavar="JSON", help="Any other metadata.")
@click.option("--key", help="Makes a retry safe: the same key stores one note.")
def add(app: App, text: str | None, content: str | None, file: str | None, key: str | None, **named: Any) -> None:
    """Write a note. Without TEXT it is read from standard input."""
    text = read_text(text, content, file, needed=not named["reaction"]) or named["reaction"] or ""
    metadata = _metadata(project=app.project, **named)
    result, is_handoff = app.call("memory_append", content=text, metadata=metadata, key=key), metadata.get("handoff")
    for_project = f", for {result['project']}" if "project" in result else ", for every project"
    as_private = ", as private" if "private" in result else ""
    app.show(result, f"Saved {result['id']} in {result['path']}{for_project}{as_private}")
    if (similar := result.get("similar")) and not app.json:
        output.note(
            "These handoffs are open too. Close one with: gitmem update ID --close"
            if is_handoff
            else "It may repeat or replace:"
        )
        show_texts(similar, error=True)
        if not is_handoff and (older := next((each["id"] for each in similar if "id" in each), None)):
            output.note(f"If it does, say so, as in: gitmem update {result['id']} --supersedes {older}")
    output.warnings(result.get("warnings", ()))


@command()
@click.argument("words", metavar="[QUERY]", nargs=-1)
@click.option("--max-results", "--limit", "-n", "maxResults", type=int, default=8, help="Default: 8.")
@_corpus
@click.option("--client", help="Only this writer's text.")
@click.option("--tag", "-t", help="Only text with this tag, or one below it.")
@click.option("--since", metavar="WHEN", help="A date, a time, or an age such as 3d.")
@click.option("--until", metavar="WHEN")
@click.option("--filter", metavar="CEL", help="Such as 'pinned && has_link', archived, or @name.")
@click.option("--state", type=click.Choice(["archived", "expired", "superseded", "handoff"]), help="Only such notes.")
@cursor_option
def search(app: App, words: tuple[str, ...], **arguments: Any) -> None:
    """Search the memory. Without QUERY, show the latest notes.

    This project's text and global text come first. --project NAME keeps to that project and global text, and
    --project '*' prefers none.
    """
    arguments["project"] = app.project
    if app.json:
        output.json(app.call("memory_search", query=" ".join(words), **arguments))
        return
    left = wanted = arguments["maxResults"]
    for page in app.pages("memory_search", query=" ".join(words), **arguments):
        for hit in page["results"][:left]:
            _show_hit(hit)
        if "notice" in page and left == wanted:
            output.warnings([page["notice"]])
        if (left := left - len(page["results"])) <= 0:
            break
    if left == wanted:
        output.note("Nothing found.")


def _show_hit(hit: dict[str, Any]) -> None:
    about = [hit["client"], hit.get("project", ""), output.when(hit.get("time", "")), hit.get("id", "")]
    about += [flag for flag in ("pinned", "archived", "private") if hit.get(flag)]
    marks = (Styled(f"  {mark}", "yellow") for mark in marks_of(hit))
    label = Styled("curated", "green") if hit["curated"] else Styled("  ".join(filter(None, about)), "dim")
    output.say(
        Styled(hit["path"] + (f":{hit['startLine']}" if "startLine" in hit else ""), "bold cyan"), "  ", label, *marks
    )
    output.say(output.indented(hit["snippet"]))
    for warning in outdated_warnings(hit.get("outdated", ())):
        output.say(Styled(f"  {warning}", "yellow"))
    output.say()


@command()
@click.argument("path")
@click.option("--heading", help="Only this section.")
@click.option("--from", "first", type=int, help="The first line, from 1.")
@click.option("--lines", type=int, help="How many lines.")
@click.option("--column", type=int, help="Go on inside a long line, from a `nextColumn`.")
@click.option("--at", metavar="WHEN", help="As it was at a commit, a date or a time.")
@click.option(
    "--output", "-o", "file", type=click.Path(dir_okay=False), help="Save the exact bytes of a file or attachment."
)
@cursor_option
def get(app: App, path: str, file: str | None, **arguments: Any) -> None:
    """Print a file, or an entry by its id. Several ids go with commas between."""
    if file:
        if any(value is not None for name, value in arguments.items() if name != "at"):
            raise Invalid("--output saves a whole file, so it goes with no option but --at.", "Leave the others out.")
        from gitmem.operations.files.memory_get import whole_file

        data = app.run(whole_file, path, arguments["at"])
        Path(file).write_bytes(data)
        app.show({"file": file, "size": len(data)}, f"Saved {len(data):,} bytes in {file}")
        return
    arguments["from"] = arguments.pop("first")
    page = first = app.call("memory_get", path=path, **arguments)
    if app.json:
        output.json(page)
        return
    if "entries" in page:
        _show_notes(app, page)
        return
    if "data" in page:
        raise Invalid(f"{page['path']} is not text ({page['mimeType']}).", "Save it with --output FILE.")
    end = arguments["lines"] and page["from"] + arguments["lines"]
    text = page["text"]
    while page["truncated"] and (not end or page["nextFrom"] < end):
        arguments |= {"from": page["nextFrom"], "column": page["nextColumn"], "lines": end and end - page["nextFrom"]}
        page = app.call("memory_get", path=path, **arguments)
        text += page["text"]
    output.say(text, end="" if text.endswith("\n") or not text else "\n")
    output.warnings(outdated_warnings(first.get("outdated", ())))
    if "id" in first:
        writer = ", ".join(first[key] for key in ("client", "project") if key in first)
        output.note(", ".join([writer, output.when(first["time"]), f"in {first['path']}", *marks_of(first)]))
        show_texts([first["correction"]] if "correction" in first else [], error=True)
        _show_thread(first)
        while first["nextCursor"]:
            _show_thread(first := app.call("memory_get", path=path, cursor=first["nextCursor"], at=arguments["at"]))


def _show_notes(app: App, page: dict[str, Any]) -> None:
    for note in page["entries"]:
        _show_hit(note | {"snippet": note["text"] + ("…" if note["truncated"] else "")})
    if page["notRead"]:
        _show_notes(app, app.call("memory_get", path=page["notRead"]))
    if page["notFound"]:
        raise NotFound(f"There is no entry {', '.join(page['notFound'])}.", "`gitmem search` shows notes' ids.")


def _show_thread(entry: dict[str, Any]) -> None:
    """Print comments and links on stderr, so that a pipe gets the entry's own text alone."""
    lines = [f"attachment: {each['path']} ({each['size']:,} bytes)" for each in entry["attachments"]]
    lines += [f"{kind[:-1]}: {each.get('id', each['path'])}" for kind in ("links", "backlinks") for each in entry[kind]]
    lines += [f"{each['reaction']} from {each.get('author', each['client'])}" for each in entry["reactions"]]
    lines += [
        f"comment {each['id']} by {each['client']}:\n{output.indented(each['text'])}" for each in entry["comments"]
    ]
    for line in lines:
        output.say(line, error=True)


@command()
@click.argument("entry", metavar="ID")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--name", help="Default: the file's own.")
def attach(app: App, entry: str, file: Path, name: str | None) -> None:
    """Attach a file to an entry."""
    limits.ATTACHMENT.check(file.stat().st_size, file.name)
    result = app.call(
        "memory_attach", id=entry, name=name or file.name, data=base64.b64encode(file.read_bytes()).decode()
    )
    app.show(result, f"Attached {result['path']}")


@command("list")
@click.argument("glob", metavar="[PATTERN]", required=False)
@click.option("--pattern", help="The same as PATTERN.")
@_corpus
@cursor_option
def list_files(app: App, glob: str | None, pattern: str | None, **arguments: Any) -> None:
    """List files. PATTERN is a glob on the path or the file name."""
    if glob and pattern:
        raise Invalid("The pattern was given twice.", "Use either PATTERN or --pattern.")
    pages = app.pages("memory_list", pattern=glob or pattern, **arguments)
    if app.json:
        output.json(next(pages))
    else:
        output.table(
            ["Client", "Bytes", "Path"], ((f["client"], f["size"], f["path"]) for p in pages for f in p["files"])
        )


@command()
@edit_options
@click.option(
    "--move-to", "moveTo", metavar="PATH", help="With --heading: move that section to this file, or `project`."
)
@click.option("--pin/--unpin", "pinned", default=None, help="For an entry.")
@click.option("--archive/--unarchive", "archived", default=None, help="For an entry: take it out of search.")
@click.option("--tag", "-t", "tags", multiple=True, help="For an entry: set its tags.")
@_supersedes
@click.option("--not-supersedes", "notSupersedes", metavar="ID", multiple=True, help="Take the link to that note off.")
@click.option("--close/--reopen", "closed", default=None, help="For a handoff, whoever wrote it.")
@_expires
@click.option("--source", "sources", multiple=True, metavar="ID", help="For trusted memory: a note that it rests on.")
@click.option("--metadata", metavar="JSON", help="For an entry: keys to set; null removes one.")
def update(
    app: App, text: str | None, content: str | None, file: str | None, metadata: str | None, **arguments: Any
) -> None:
    """Change or delete a file, or an entry by its id.

    TARGET may be `project`, for this project's trusted page. For an entry, --project moves it to that project.
    """
    flags = "pinned", "archived", "tags", "supersedes", "notSupersedes", "closed", "expires"
    fields = _metadata(metadata, **{name: arguments.pop(name) for name in flags})
    arguments["sources"] = list(arguments["sources"])
    if app.project and re.fullmatch(r"(?!project$)[\w-]+", arguments["target"]):
        fields["project"] = app.project  # for an entry, the flag moves it to that project
    if text and _names_a_target(app, text, with_flags=bool(fields)):
        raise Invalid(
            f"{text} looks like a second target, but `update` takes one, and would have used it as the text.",
            "Nothing was changed. Run it once for each. If you did mean that as text, give it with --content.",
        )
    text = read_text(text, content, file, needed=not (fields or arguments["moveTo"] or arguments["mode"] == "delete"))
    arguments["moveTo"] = app.page(arguments["moveTo"])
    result = app.call("memory_update", content=text, metadata=fields, **arguments)
    removed = arguments["mode"] == "delete" and not arguments["heading"]
    done = f"Deleted {arguments['target']}" if removed else f"Updated {result['path']}"
    app.show(result, f"{done} ({result['commit'][:7]})")
    output.warnings(result.get("warnings", ()))


def _names_a_target(app: App, word: str, *, with_flags: bool) -> bool:
    """Beside a flag such as --archive, any single word is likelier to be a mistyped id than text to add."""
    if not re.fullmatch(r"\w[\w-]*|(?:memory|wiki)/.*\.md|MEMORY\.md", word):
        return False
    if with_flags or re.fullmatch("[0-9a-f]{16}", word):
        return True
    try:
        app.call("memory_get", path=word, lines=1)
    except (NotFound, Invalid):
        return False
    return True
