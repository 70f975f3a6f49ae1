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
    from gitmem.operations.setting_up import show_setting, switch_model

    if switch == "off" and model:
        raise Invalid("--model goes with `on`.", "Leave it out to turn the model off.")
    gc.enable()
    done = 0
    if switch or model:
        embedding = app.run(switch_model, model, on=switch != "off")
        with output.progress("Embedding", None) as advance:
            for done, total in embedding:
                advance(done, total)
    name = app.run(show_setting, "embeddingModel")
    told = f"Search uses {name} as well as words." if name else "Search uses words alone."
    app.show({"model": name, "embedded": done}, f"{told} Embedded {counted(done, 'passage')}." if done else told)
