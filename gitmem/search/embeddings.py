"""Optional search by meaning, with an ONNX sentence model. Nothing here downloads."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from gitmem.base.errors import Unavailable
from gitmem.base.extras import missing_extra
from gitmem.rules.store_places import absolute
from gitmem.search.index import Index
from gitmem.search.model_recipe import recipe_of
from gitmem.search.rows import digest_of
from gitmem.search.stop_words import is_english

# The smallest that is there is used.
MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
# A downloaded model again, with its weights in a file of their own.
MAPPED_MODEL = "mapped/model.onnx"
_INPUTS = ("input_ids", "attention_mask", "token_type_ids")
_TOKENS = 256
_CHARS = 2000
_BATCH = 64
# A vocabulary this small holds one language.
_ENGLISH_VOCABULARY = 60_000
_MISSING = (
    "FROM arrivals a CROSS JOIN passages p USING (digest) "
    "WHERE a.no > ? AND NOT EXISTS (SELECT 1 FROM vectors v WHERE model = ? AND v.digest = a.digest)"
)


def model_folder(name: str) -> Path:
    """Outside the store's cache, which may be deleted at any time."""
    return absolute(name if name.startswith(("/", "~")) else f"~/.cache/gitmem/models/{name.replace('/', '--')}")


def weights_in(folder: Path) -> Path | None:
    """None unless the tokeniser is there too."""
    found = (folder / each for each in (MAPPED_MODEL, *MODEL_FILES) if (folder / each).is_file())
    return next(found, None) if (folder / "tokenizer.json").is_file() else None


def load_runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
    except ImportError:
        raise missing_extra("embeddings") from None
    return onnxruntime


class Model:
    def __init__(self, name: str) -> None:
        onnxruntime = load_runtime()
        try:
            import numpy
            import tokenizers
        except ImportError:
            raise missing_extra("embeddings") from None
        self.name, self.np, folder = name, numpy, model_folder(name)
        if not (file := weights_in(folder)):
            raise Unavailable(f"The model {name} is not in {folder}.", "Run `gitmem embeddings on` to download it.")
        self._recipe = recipe_of(name, folder)
        options = onnxruntime.SessionOptions()
        options.enable_mem_pattern = False  # it would keep a plan, and its memory, for each length of text
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            tokenizer = tokenizers.Tokenizer.from_file(folder / "tokenizer.json")
            tokenizer.truncation, tokenizer.padding = tokenizers.Truncation(max_length=_TOKENS), None
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # noqa: BLE001 - onnxruntime's errors have no narrower common base
            raise Unavailable(
                f"The model in {folder} cannot be loaded: {error}", "Delete it, and turn it on again."
            ) from None
        self._multilingual = self._tokenizer.get_vocab_size() > _ENGLISH_VOCABULARY
        self._inputs = [each.name for each in self._session.get_inputs()]
        if set(self._inputs) - set(_INPUTS) or len(self._session.get_outputs()[0].shape) != 3:
            raise Unavailable(
                f"The model {name} does not take token ids and give a vector for each.", "Choose a sentence model."
            )

    def knows_language_of(self, text: str) -> bool:
        """An English model makes the ranking of other languages worse."""
        return self._multilingual or is_english(text)

    def embed(self, text: str, role: str) -> Any:
        """One text at a time: a quantised model's output depends on what else is in the batch."""
        prefix = self._recipe.query_prefix if role == "query" else self._recipe.passage_prefix
        ids = self.np.array([self._tokenizer.encode(prefix + text[:_CHARS]).ids], dtype=self.np.int64)
        given = dict(zip(_INPUTS, (ids, self.np.ones_like(ids), self.np.zeros_like(ids)), strict=True))
        tokens = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        pooling = self._recipe.pooling
        vector = tokens.mean(axis=0) if pooling == "mean" else tokens[0 if pooling == "first" else -1]
        return vector / (self.np.linalg.norm(vector) or 1)

    def passage_bytes(self, text: str) -> bytes:
        """A passage's vector as the index keeps it, a byte for each number."""
        vector = self.embed(text, "passage")
        return bytes((vector * (127 / (abs(vector).max() or 1))).round().astype("int8"))


@lru_cache(maxsize=1)
def load_model(name: str) -> Model:
    return Model(name)


class Vectors:
    """The passages' vectors, kept in the index by a digest of their text, and in memory as one matrix."""

    def __init__(self, index: Index, model: Model) -> None:
        self.model = model
        self._database = index.database
        # A connection, and the last of its index's arrivals up to which every passage has a vector.
        self._complete: tuple[object, int] = None, 0
        self._connection: object = None
        self._loaded_to = 0
        self._row_of: dict[int, int] = {}
        self._digests: list[int] = []
        self._blocks: list[Any] = []
        self._embedded = lru_cache(maxsize=1024)(model.passage_bytes)

    def count_missing(self) -> int:
        sql = self._database.sql
        [last] = sql.execute("SELECT coalesce(max(no), 0) FROM arrivals").fetchone()
        count: int = sql.execute(f"SELECT count(DISTINCT a.digest) {_MISSING}", self._unchecked()).fetchone()[0]
        if not count:
            self._complete = sql, last
        return count

    def _unchecked(self) -> tuple[int, str]:
        """The values for _MISSING."""
        connection, last = self._complete
        return last if connection is self._database.sql else 0, self.model.name

    def fill(self, most: int) -> int:
        """Embed some passages that have no vector, newest first. Returns how many."""
        newest = f"SELECT a.digest {_MISSING} GROUP BY a.no ORDER BY max(time) DESC LIMIT ?"
        wanted = self._database.sql.execute(newest, [*self._unchecked(), most]).fetchall()
        for start in range(0, len(wanted), _BATCH):
            self._database.stop_reading()
            rows = []
            for [digest] in wanted[start : start + _BATCH]:
                if found := self._database.sql.execute(
                    "SELECT text FROM passages WHERE digest = ?", [digest]
                ).fetchone():
                    rows.append((self.model.name, digest, self._embedded(found[0])))
            with self._database.transaction() as sql:
                sql.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", rows)
        return len(wanted)

    def cosines_between(self, text: str, others: Sequence[str]) -> list[float]:
        """How close each of a few texts is to one. A passage that had no vector keeps the one that it gets here."""
        np, sql, texts = self.model.np, self._database.sql, {digest_of(each): each for each in (text, *others)}
        query = f"SELECT digest, vector FROM vectors WHERE model = ? AND digest IN ({','.join(map(str, texts))})"
        stored = dict(sql.execute(query, [self.model.name]))
        if new := {digest: self._embedded(each) for digest, each in texts.items() if digest not in stored}:
            insert = "INSERT OR IGNORE INTO vectors SELECT ?, digest, ? FROM passages WHERE digest = ? LIMIT 1"
            # Another process may hold the index for long, and these can be made again.
            with suppress(sqlite3.OperationalError), self._database.transaction(briefly=True):
                sql.executemany(insert, [(self.model.name, vector, digest) for digest, vector in new.items()])
        joined = b"".join((stored | new)[digest_of(each)] for each in (text, *others))
        rows = np.frombuffer(joined, dtype=np.int8).reshape(len(others) + 1, -1).astype(np.float32)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9
        return list(map(float, rows[1:] @ rows[0]))

    def cosines_to(self, query: str) -> "Cosines":
        return self._cosines(self.model.embed(query, "query"))

    def nearest_to(self, text: str, count: int) -> list[int]:
        """The digests of the passages that are closest to a passage's text, the closest first."""
        np = self.model.np
        cosines = self._cosines(np.frombuffer(self._embedded(text), dtype=np.int8).astype(np.float32))
        return sorted(cosines.nearest(count), key=cosines.of, reverse=True)

    def _cosines(self, vector: Any) -> "Cosines":
        np = self.model.np
        self._load_new(len(vector))
        scores = [np.einsum("ij,j->i", block, vector) / norms for block, norms in self._blocks]
        return Cosines(np.concatenate(scores) if scores else np.zeros(0), self._digests, self._row_of)

    def _load_new(self, width: int) -> None:
        np, sql = self.model.np, self._database.sql
        if sql is not self._connection:  # the index was rebuilt
            self._connection, self._loaded_to, self._row_of, self._digests, self._blocks = sql, 0, {}, [], []
        query = "SELECT rowid, digest, vector FROM vectors WHERE rowid > ? AND +model = ? AND length(vector) = ?"
        found = sql.execute(query, [self._loaded_to, self.model.name, width])
        while rows := found.fetchmany(1024):
            block = np.frombuffer(b"".join(row[2] for row in rows), dtype=np.int8).reshape(-1, width)
            if self._blocks and len(self._blocks[-1][0]) < 256:
                block = np.concatenate([self._blocks.pop()[0], block])
            self._blocks.append((block, np.linalg.norm(block.astype(np.float32), axis=1) + 1e-9))
            self._row_of.update((row[1], n) for n, row in enumerate(rows, len(self._digests)))
            self._digests += [row[1] for row in rows]
            self._loaded_to = rows[-1][0]


class Cosines:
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
