"""A model is used as its own files say, or refused."""

import json

import pytest

from gitmem.base.errors import Unavailable
from gitmem.search.model_recipe import MODULES, POOLING, PROMPTS, Recipe, recipe_of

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
