"""Fetching an embedding model. Only `gitmem embeddings on` does this, never a server."""

import re

from gitmem.base.errors import Invalid, Unavailable
from gitmem.base.text import one_line
from gitmem.rules.store_places import absolute
from gitmem.search.embeddings import INSTALL_HINT, MODEL_FILES, model_folder, weights_in

# The originals have no quantised ONNX file of their own.
_ONNX_COPIES = {
    name: f"Xenova/{name.rpartition('/')[2]}" for name in ("all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2")
}


def fetch_model(given: str) -> str:
    """Get a model by its hub name or its folder. Returns the name for the config."""
    if absolute(given).is_dir():
        return str(absolute(given))
    name = _ONNX_COPIES.get(given, given)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise Invalid(
            f"{one_line(given, 100)} is neither a folder nor a hub name.", "Give one such as Xenova/all-MiniLM-L6-v2."
        )
    folder = model_folder(name)
    if weights_in(folder):
        return name
    try:
        import huggingface_hub as hub
    except ImportError:
        raise Unavailable("The `embeddings` extra is not installed.", INSTALL_HINT) from None
    try:
        offered = hub.list_repo_files(name)
        weights = next((each for each in MODEL_FILES if each in offered), None)
        for file in (weights, "tokenizer.json") if weights else ():
            hub.hf_hub_download(name, file, local_dir=folder)
    except Exception as error:  # noqa: BLE001 - the hub's errors and its HTTP client's have no common base
        raise Unavailable(
            f"{name} could not be downloaded: {one_line(str(error), 300)}", "Check the name and the network."
        ) from None
    if not weights:
        raise Invalid(
            f"{name} has no ONNX file.", "Choose a model that has onnx/model.onnx, or export one to a folder."
        )
    return name
