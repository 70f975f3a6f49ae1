"""Turning search by meaning on and off."""

import gc
import os
from importlib.util import find_spec

import click

from gitmem.base.errors import GitmemError, Invalid
from gitmem.base.extras import missing_extra
from gitmem.base.text import counted
from gitmem.cli import output
from gitmem.cli.framework import App, command
from gitmem.rules.branches import OWNER


@command()
@click.argument("switch", type=click.Choice(["on", "off"]), required=False)
@click.option(
    "--model", metavar="NAME", help="A hub name or a folder. Default: Xenova/all-MiniLM-L6-v2 (23 MB, English)."
)
def embeddings(app: App, switch: str | None, model: str | None) -> None:
    """Also search by meaning: `on` downloads a model and embeds what is there."""
    if switch == "off" and model:
        raise Invalid("--model goes with `on`.", "Leave it out to turn the model off.")
    done = 0
    if switch or model:
        done = _switch(app, model, on=switch != "off")
    else:
        from gitmem.operations.setting_up import check_model

        app.run(check_model)
    app.show({"model": _model_in_use(app), "embedded": done}, _report(app, done))


def offer_model(app: App) -> None:
    """Ask a person at a terminal, as a store is set up. The store is made whatever happens here."""
    if app.json or not (os.isatty(0) and os.isatty(2)) or app.caller.client != OWNER or _model_in_use(app):
        return
    if not find_spec("onnxruntime"):
        output.note(f"Search uses words alone, and not meaning too. {missing_extra('embeddings').message}")
    elif click.confirm("Search by meaning too? It finds more, and needs one download of 23 MB.", True, err=True):
        try:
            output.say(_report(app, _switch(app, None, on=True)))
        except GitmemError as error:
            output.warnings([f"{error.message} Search uses words alone until you run `gitmem embeddings on`."])
    else:
        output.note("Search uses words alone. `gitmem embeddings on` changes that.")


def _switch(app: App, model: str | None, *, on: bool) -> int:
    """Returns how many passages were embedded."""
    from gitmem.operations.setting_up import switch_model

    gc.enable()
    done, embedding = 0, app.run(switch_model, model, on=on)
    with output.progress("Embedding", None) as advance:
        for done, total in embedding:
            advance(done, total)
    return done


def _model_in_use(app: App) -> str | None:
    from gitmem.operations.setting_up import show_setting

    name: str | None = app.run(show_setting, "embeddingModel")
    return name


def _report(app: App, embedded: int) -> str:
    name = _model_in_use(app)
    told = f"Search uses {name} as well as words." if name else "Search uses words alone."
    return f"{told} Embedded {counted(embedded, 'passage')}." if embedded else told
