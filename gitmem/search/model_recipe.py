"""How a model must be used, from the files that sentence-transformers keeps beside it. Nothing is guessed."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from gitmem.base.errors import Unavailable

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
POOLING, PROMPTS, MODULES, CONFIG = (
    "1_Pooling/config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "config.json",
)
RECIPE_FILES = (POOLING, PROMPTS, MODULES)
_POOLINGS = {"mean": "mean", "mean_tokens": "mean", "cls": "first", "cls_token": "first", "lasttoken": "last"}


class Recipe(NamedTuple):
    # Which of the tokens' vectors make the text's: their mean, the first or the last.
    pooling: str
    query_prefix: str = ""
    passage_prefix: str = ""


# Models whose needs stand only in their READMEs, or in the files of the model that they were converted from.
_KNOWN = {
    r"(?:.*/)?(?:Xenova--)?all-MiniLM-L6-v2/?": Recipe("mean"),
    r"(?:intfloat|Xenova)/(?:multilingual-)?e5-(?:small|base|large)(?:-v2)?": Recipe("mean", "query: ", "passage: "),
}


def recipe_of(name: str, folder: Path) -> Recipe:
    pooling, settings, modules = (_read(folder, file) for file in RECIPE_FILES)
    if not (pooling and settings):
        names = name, original_of(folder)
        if known := [recipe for pattern, recipe in _KNOWN.items() for each in names if re.fullmatch(pattern, each)]:
            return known[0]
        missing = f"{PROMPTS}, so its prefixes are" if pooling else f"{POOLING}, so its pooling is"
        raise _unusable(name, f"it has no {missing} unknown")
    try:
        modes = [
            key.removeprefix("pooling_mode_") for key, on in pooling.items() if key.startswith("pooling_mode_") and on
        ]
        modes = modes or [pooling["pooling_mode"]]
        steps = {module["type"].rpartition(".")[2] for module in modules or ()} - {
            "Transformer",
            "Pooling",
            "Normalize",
        }
        prompts = settings.get("prompts") or {}
        usual = prompts.get(settings.get("default_prompt_name"), "")
        query, passage = prompts.get("query") or usual, prompts.get("document") or prompts.get("passage") or usual
    except (AttributeError, KeyError, TypeError):
        raise _unusable(name, "its settings are not in the form that sentence-transformers writes") from None
    if len(modes) != 1 or modes[0] not in _POOLINGS:
        raise _unusable(name, f"it needs the pooling {' and '.join(map(str, modes))}")
    if steps or (query and pooling.get("include_prompt") is False):
        raise _unusable(name, f"it needs a further step ({', '.join(sorted(steps)) or 'leaving out the prompt'})")
    return Recipe(_POOLINGS[modes[0]], str(query), str(passage))


def original_of(folder: Path) -> str:
    """The hub name of the model that this one was converted from, if it says."""
    config = _read(folder, CONFIG)
    return str(config.get("_name_or_path", "")) if isinstance(config, dict) else ""


def _read(folder: Path, file: str) -> Any:
    try:
        return json.loads((folder / file).read_bytes())
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise Unavailable(f"{folder / file} is not JSON: {error}.", "Mend it, or download the model again.") from None


def _unusable(name: str, reason: str) -> Unavailable:
    return Unavailable(
        f"The model {name} cannot be used: {reason}.",
        f"Choose one that has {POOLING} and {PROMPTS}, with mean, CLS or last-token pooling; or {DEFAULT_MODEL}.",
    )
