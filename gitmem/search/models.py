"""Fetching an embedding model. Only `gitmem embeddings on` and `gitmem init` do this, never a server."""

import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from gitmem.base import file_io
from gitmem.base.errors import Invalid, Unavailable
from gitmem.base.extras import missing_extra
from gitmem.base.text import one_line
from gitmem.rules.store_places import absolute
from gitmem.search.embeddings import MAPPED_MODEL, MODEL_FILES, load_runtime, model_folder, weights_in
from gitmem.search.model_recipe import CONFIG, DEFAULT_MODEL, POOLING, RECIPE_FILES, original_of, recipe_of

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
# The originals have no quantised ONNX file of their own.
_ONNX_COPIES = {
    name: f"Xenova/{name.rpartition('/')[2]}" for name in ("all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2")
}
# The figures in docs/search.md are of this revision, and whoever can change the hub's copy cannot change it.
REVISIONS = {DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9"}


def fetch_model(given: str) -> str:
    """Get a model by its hub name or its folder. Returns the name for the config."""
    if absolute(given).is_dir():
        return str(absolute(given))
    name = _ONNX_COPIES.get(given, given)
    if not _HUB_NAME.fullmatch(name):
        raise Invalid(
            f"{one_line(given, 100)} is neither a folder nor a hub name.", "Give one such as Xenova/all-MiniLM-L6-v2."
        )
    folder = model_folder(name)
    with suppress(Unavailable):
        if weights_in(folder) and recipe_of(name, folder):
            return _with_mapped_copy(name)
    load_runtime()  # before a download that could not be used
    try:
        import huggingface_hub as hub
    except ImportError:
        raise missing_extra("embeddings") from None
    try:
        offered = _offered(hub, name)
        weights = next((each for each in MODEL_FILES if each in offered), None)
        if weights:
            _fetch_recipe(hub, name, offered, folder)
            recipe_of(name, folder)  # before the long download
            for file in ("tokenizer.json", weights):
                _download(hub, name, file, folder)
    except Unavailable:
        raise
    except Exception as error:  # noqa: BLE001 - the hub's errors and its HTTP client's have no common base
        raise Unavailable(
            f"{name} could not be downloaded: {one_line(str(error), 300)}", "Check the name and the network."
        ) from None
    if not weights:
        raise Invalid(
            f"{name} has no ONNX file.", "Choose a model that has onnx/model.onnx, or export one to a folder."
        )
    return _with_mapped_copy(name)


def _offered(hub: Any, name: str) -> list[str]:
    """A model's files on the hub or, if that cannot be reached or need not be, in the hub's cache on this machine."""
    wanted = (*MODEL_FILES, "tokenizer.json", CONFIG, *RECIPE_FILES)
    found = (hub.try_to_load_from_cache(name, file, revision=REVISIONS.get(name)) for file in wanted)
    cached = [file for file, path in zip(wanted, found, strict=True) if isinstance(path, str)]
    if name in REVISIONS and {MODEL_FILES[0], "tokenizer.json"} <= set(cached):
        return cached
    try:
        return list(hub.list_repo_files(name, revision=REVISIONS.get(name)))
    except Exception:
        if cached:
            return cached
        raise


def _download(hub: Any, name: str, file: str, folder: Path) -> None:
    """By way of the hub's cache, which answers when the hub does not."""
    cached = hub.hf_hub_download(name, file, revision=REVISIONS.get(name))
    file_io.write_atomically(folder / file, Path(cached).read_bytes(), 0o644)


def _with_mapped_copy(name: str) -> str:
    """Weights in a file of their own are mapped into memory, and not read. That saves each server 20 MB."""
    folder, runtime = model_folder(name), load_runtime()
    mapped = folder / MAPPED_MODEL
    if not mapped.exists():
        # If this fails, the model is used as it came, or loading it says what is wrong.
        with suppress(Exception), tempfile.TemporaryDirectory(dir=folder) as scratch:
            options = runtime.SessionOptions()
            # The same graph, so that the copy suits any processor.
            options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
            options.log_severity_level = 4
            options.optimized_model_filepath = f"{scratch}/{mapped.name}"
            options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights")
            runtime.InferenceSession(weights_in(folder), options, providers=["CPUExecutionProvider"])
            os.rename(scratch, mapped.parent)
    return name


def _fetch_recipe(hub: Any, name: str, offered: list[str], folder: Path) -> None:
    """A converted model seldom has these files, but names the original, which does."""
    if CONFIG in offered:
        _download(hub, name, CONFIG, folder)
    if POOLING not in offered and name != DEFAULT_MODEL and _HUB_NAME.fullmatch(original_of(folder)):
        name = original_of(folder)
        offered = _offered(hub, name)
    for file in set(RECIPE_FILES).intersection(offered):
        _download(hub, name, file, folder)
