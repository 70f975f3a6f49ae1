"""Turning search by meaning on and off."""

import gc

import click

from gitmem.base.errors import Invalid
from gitmem.base.text import counted
from gitmem.cli import output
from gitmem.cli.framework import App, command


@command()
@click.argument("switch", type=click.Choice(["on", "off"]), required=False)
@click.option(
    "--model", metavar="NAME", help="A hub name or a folder. Default: Xenova/all-MiniLM-L6-v2 (23 MB, English)."
)
def embeddings(app: App, switch: str | None, model: str | None) -> None:
    """Also search by meaning: `on` downloads a model and embeds what is there."""
    from gitmem.admin.job_process import embed_missing
    from gitmem.rules.config_editing import change_setting
    from gitmem.search.embeddings import DEFAULT_MODEL, load_model
    from gitmem.search.models import fetch_model

    if switch == "off" and model:
        raise Invalid("--model goes with `on`.", "Leave it out to turn the model off.")
    gc.enable()
    name, done = app.memory.config().embedding_model, 0
    if switch or model:
        app.require_owner("change the settings")
        name = None if switch == "off" else load_model(fetch_model(model or name or DEFAULT_MODEL)).name
        app.memory.ensure_store(create=True)
        change_setting(app.places, "embeddingModel", lambda _: name)
        with output.progress("Embedding", None) as advance:
            for done, total in embed_missing(app.memory):
                advance(done, total)
    told = f"Search uses {name} as well as words." if name else "Search uses words alone."
    app.show({"model": name, "embedded": done}, told + f" Embedded {counted(done, 'passage')}." * bool(done))
