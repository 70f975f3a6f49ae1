"""A model is used as its own files say, or refused."""

import json
import subprocess
import sys

import pytest

from gitmem.base.errors import Unavailable
from gitmem.search.model_recipe import DEFAULT_MODEL, MODULES, POOLING, PROMPTS, Recipe, recipe_of
from gitmem.search.models import REVISIONS
from gitmem.search.terms import terms_of

MEAN = {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False}
PLAIN = {"prompts": {}}


def folder_with(tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(content))
    return tmp_path


@pytest.mark.parametrize(
    ("name", "files", "recipe"),
    [
        ("a/b", {POOLING: MEAN, PROMPTS: PLAIN}, Recipe("mean")),
        (
            "a/b",
            {POOLING: {"pooling_mode_cls_token": True}, PROMPTS: {"prompts": {"query": "Q: ", "document": "D: "}}},
            Recipe("first", "Q: ", "D: "),
        ),
        ("a/b", {POOLING: {"pooling_mode": "lasttoken"}, PROMPTS: PLAIN}, Recipe("last")),
        ("Xenova/all-MiniLM-L6-v2", {}, Recipe("mean")),
        ("/copy", {"config.json": {"_name_or_path": "intfloat/e5-small-v2"}}, Recipe("mean", "query: ", "passage: ")),
    ],
)
def test_pooling_and_prefixes_come_from_the_files(tmp_path, name, files, recipe):
    assert recipe_of(name, folder_with(tmp_path, files)) == recipe


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "pooling is unknown"),
        ({POOLING: MEAN}, "prefixes are unknown"),
        ({POOLING: {"pooling_mode_max_tokens": True}, PROMPTS: PLAIN}, "max_tokens"),
        ({POOLING: MEAN, PROMPTS: PLAIN, MODULES: [{"type": "sentence_transformers.models.Dense"}]}, "Dense"),
        ({POOLING: ["mean"], PROMPTS: PLAIN}, "not in the form"),
    ],
)
def test_a_model_whose_needs_are_unknown_is_refused(tmp_path, files, cause):
    with pytest.raises(Unavailable, match=cause):
        recipe_of("some/e5-like", folder_with(tmp_path, files))


def test_the_model_comes_from_the_hubs_cache_when_there_is_no_network(world, tmp_path):
    """What is in the files matters only when they are loaded."""
    snapshot = tmp_path / f"hub/models--{DEFAULT_MODEL.replace('/', '--')}/snapshots/{REVISIONS[DEFAULT_MODEL]}"
    snapshot.mkdir(parents=True)
    folder_with(snapshot, {"tokenizer.json": "cached", "onnx/model_quantized.onnx": "cached"})
    told = world.cli("embeddings", "on", code=1, cold=True, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path / "hub"))
    assert "cannot be loaded" in told.stderr
    assert [file.read_text() for file in (tmp_path / "home/.cache/gitmem").rglob("tokenizer.json")] == ['"cached"']


def test_the_stemmer_gives_the_same_terms_without_its_compiled_package():
    text = "Running queues generously; déploiements; Запуски серверов; συστήματα; الخوادم; परीक्षणों"
    script = "import sys; sys.modules['Stemmer'] = None; from gitmem.search.terms import terms_of; "
    script += f"print(terms_of({text!r}))"
    assert subprocess.check_output([sys.executable, "-c", script], encoding="utf-8") == terms_of(text) + "\n"
