"""Optional search by meaning, with an ONNX sentence model. Nothing here runs on the write path, or downloads."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from gitmem.base.errors import Unavailable
from gitmem.rules.store_places import absolute
from gitmem.search.index import Index
from gitmem.search.stop_words import is_english

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# The smallest that is there is used.
MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
INSTALL_HINT = "Install gitmem with its extra, as in: pip install '.[embeddings]'"
_TOKENS = 256
_CHARS = 2000
_BATCH = 64
# A vocabulary this small holds one language.
_ENGLISH_VOCABULARY = 60_000
_MISSING = "FROM passages WHERE digest NOT IN (SELECT digest FROM vectors WHERE model = ?)"


def model_folder(name: str) -> Path:
    """Outside the store's cache, which may be deleted at any time."""
    return absolute(name if name.startswith(("/", "~")) else f"~/.cache/gitmem/models/{name.replace('/', '--')}")


def weights_in(folder: Path) -> Path | None:
    """None unless the tokeniser is there too."""
    found = (folder / each for each in MODEL_FILES if (folder / each).is_file())
    return next(found, None) if (folder / "tokenizer.json").is_file() else None


class Model:
    def __init__(self, name: str) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        try:
            import numpy
            import onnxruntime
            import tokenizers
        except ImportError:
            raise Unavailable("The `embeddings` extra is not installed.", INSTALL_HINT) from None
        self.name, self.np, folder = name, numpy, model_folder(name)
        if not (file := weights_in(folder)):
            raise Unavailable(f"The model {name} is not in {folder}.", "Run `gitmem embeddings on` to download it.")
        options = onnxruntime.SessionOptions()
        options.enable_cpu_mem_arena, options.log_severity_level = False, 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
            tokenizer = tokenizers.Tokenizer.from_file(folder / "tokenizer.json")
            tokenizer.truncation, tokenizer.padding = tokenizers.Truncation(max_length=_TOKENS), None
            self._tokenizer = tokenizer.compile()
        except Exception as error:  # noqa: BLE001 - onnxruntime's errors have no narrower common base
            raise Unavailable(
                f"The model in {folder} cannot be loaded: {error}", "Delete it, and turn it on again."
            ) from None
        self._multilingual = self._tokenizer.get_vocab_size() > _ENGLISH_VOCABULARY
        self._inputs = [each.name for each in self._session.get_inputs()]

    def knows_language_of(self, text: str) -> bool:
        """An English model makes the ranking of other languages worse."""
        return self._multilingual or is_english(text)

    def embed(self, text: str, role: str) -> Any:
        """One text at a time: a quantised model's output depends on what else is in the batch."""
        prefix = f"{role}: " if "e5-" in self.name.lower() else ""
        ids = self.np.array([self._tokenizer.encode(prefix + text[:_CHARS]).ids], dtype=self.np.int64)
        given = {"input_ids": ids, "attention_mask": self.np.ones_like(ids), "token_type_ids": self.np.zeros_like(ids)}
        vector = self._session.run(None, {name: given[name] for name in self._inputs})[0][0].mean(axis=0)
        return vector / (self.np.linalg.norm(vector) or 1)


@lru_cache(maxsize=1)
def load_model(name: str) -> Model:
    return Model(name)


class Vectors:
    """The passages' vectors, kept in the index by a digest of their text, and in memory as one matrix."""

    def __init__(self, index: Index, model: Model) -> None:
        self.model = model
        self._database = index.database
        self._complete_at: object = None
        self._connection: object = None
        self._loaded_to = 0
        self._row_of: dict[int, int] = {}
        self._digests: list[int] = []
        self._blocks: list[Any] = []

    def count_missing(self) -> int:
        sql = self._database.sql
        tips = sql, sql.execute("SELECT group_concat(tip) FROM branches").fetchone()
        if tips == self._complete_at:
            return 0
        count: int = sql.execute(f"SELECT count(DISTINCT digest) {_MISSING}", [self.model.name]).fetchone()[0]
        self._complete_at = None if count else tips
        return count

    def fill(self, most: int) -> int:
        """Embed some passages that have no vector, newest first. Returns how many."""
        newest = f"SELECT digest {_MISSING} GROUP BY digest ORDER BY max(time) DESC LIMIT ?"
        wanted = self._database.sql.execute(newest, [self.model.name, most]).fetchall()
        for start in range(0, len(wanted), _BATCH):
            self._database.stop_reading()
            rows = []
            for [digest] in wanted[start : start + _BATCH]:
                if found := self._database.sql.execute(
                    "SELECT text FROM passages WHERE digest = ?", [digest]
                ).fetchone():
                    vector = self.model.embed(found[0], "passage")
                    in_bytes = (vector * (127 / (abs(vector).max() or 1))).round().astype("int8")
                    rows.append((self.model.name, digest, in_bytes.tobytes()))
            with self._database.transaction() as sql:
                sql.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", rows)
        return len(wanted)

    def likeness_to(self, query: str) -> "Likeness":
        np, vector = self.model.np, self.model.embed(query, "query")
        self._load_new(len(vector))
        scores = [np.einsum("ij,j->i", block, vector) / norms for block, norms in self._blocks]
        return Likeness(np.concatenate(scores) if scores else np.zeros(0), self._digests, self._row_of)

    def _load_new(self, width: int) -> None:
        np, sql = self.model.np, self._database.sql
        if sql is not self._connection:  # the index was rebuilt
            self._connection, self._loaded_to, self._row_of, self._digests, self._blocks = sql, 0, {}, [], []
        query = "SELECT rowid, digest, vector FROM vectors WHERE rowid > ? AND +model = ? AND length(vector) = ?"
        found = sql.execute(query, [self._loaded_to, self.model.name, width])
        while rows := found.fetchmany(4096):
            block = np.frombuffer(b"".join(row[2] for row in rows), dtype=np.int8).reshape(-1, width)
            if self._blocks and len(self._blocks[-1][0]) < 256:
                block = np.concatenate([self._blocks.pop()[0], block])
            self._blocks.append((block, np.linalg.norm(block.astype(np.float32), axis=1) + 1e-9))
            self._row_of.update((row[1], n) for n, row in enumerate(rows, len(self._digests)))
            self._digests += [row[1] for row in rows]
            self._loaded_to = rows[-1][0]


class Likeness:
    """How close each text is to one query, as a cosine."""

    def __init__(self, scores: Any, digests: Sequence[int], row_of: dict[int, int]) -> None:
        self._scores = scores
        self._digests = digests
        self._row_of = row_of

    def of(self, digest: int) -> float:
        return float(self._scores[self._row_of[digest]]) if digest in self._row_of else 0.0

    def nearest(self, count: int) -> list[int]:
        rows = range(len(self._scores)) if len(self._scores) <= count else (-self._scores).argpartition(count)[:count]
        return [self._digests[row] for row in rows]
