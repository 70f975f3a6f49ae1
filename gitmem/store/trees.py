"""Reading, comparing and changing trees, at a cost that follows the change and not the size of the tree."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from pygit2 import Odb
from pygit2.enums import ObjectType

from gitmem.base.errors import Invalid
from gitmem.rules.paths import fold

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_FOLDER, _FILE = b"40000", b"100644"
_ITEM = re.compile(rb"[0-7]+ [^\0]+\0.{20}", re.DOTALL)


class FileChange(NamedTuple):
    path: str
    old: str | None
    new: str | None
    # False for a link or a submodule, which gitmem never writes.
    regular: bool = True


def object_header(kind: ObjectType, data: bytes) -> bytes:
    return b"%b %d\0" % (kind.name.lower().encode(), len(data))


def object_id(kind: ObjectType, data: bytes) -> str:
    digest = hashlib.sha1(object_header(kind, data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def blob_id(data: bytes) -> str:
    return object_id(ObjectType.BLOB, data)


def _name(item: bytes) -> str:
    return item[item.index(b" ") + 1 : -21].decode(errors="surrogateescape")


def _order(item: bytes) -> bytes:
    return item[item.index(b" ") + 1 : -21] + (b"/" if _is_folder(item) else b"")


def _is_folder(item: bytes) -> bool:
    return item.startswith(_FOLDER)


def _id(item: bytes) -> str:
    return item[-20:].hex()


class Trees:
    """A tree is held as its raw items (`mode name\\0id`) by name, in git's order.

    With pygit2's own trees, a write to a folder of 5,000 pages takes 8 ms in place of 2, and each lookup 1 ms more.
    """

    _CACHED_ITEMS = 40_000

    def __init__(self, odb: Odb, write_object: Callable[[ObjectType, bytes], str]) -> None:
        self._odb = odb
        self._write_object = write_object
        self._cache: dict[str, dict[str, bytes]] = {}
        self._cached_items = 0
        self._folded = lru_cache(maxsize=8)(lambda tree: {fold(name): name for name in reversed(self._items(tree))})

    def subtree(self, tree: str, folders: list[str]) -> str:
        for folder in folders:
            item = self._items(tree).get(folder)
            tree = _id(item) if item and _is_folder(item) else EMPTY_TREE
        return tree

    def blob(self, tree: str, path: str) -> str | None:
        *folders, name = path.split("/")
        item = self._items(self.subtree(tree, folders)).get(name)
        return _id(item) if item and item.startswith(b"100") else None

    def spelling(self, tree: str, path: str) -> str:
        """The path with each part spelled as the tree spells it, as far as it is there."""
        parts = path.split("/")
        for depth, part in enumerate(parts):
            items = self._items(tree)
            name = part if part in items else self._folded(tree).get(fold(part))
            if name is None:
                break
            parts[depth] = name
            if not _is_folder(items[name]):
                break
            tree = _id(items[name])
        return "/".join(parts)

    def changes(self, old: str, new: str, prefix: str = "") -> Iterator[FileChange]:
        if old == new:
            return
        before, after = self._items(old), self._items(new)
        for name in sorted({name for name, _ in before.items() ^ after.items()}):
            pair = before.get(name), after.get(name)
            old_tree, new_tree = (_id(item) if item and _is_folder(item) else EMPTY_TREE for item in pair)
            old_blob, new_blob = (_id(item) if item and not _is_folder(item) else None for item in pair)
            if old_blob or new_blob:
                yield FileChange(
                    prefix + name, old_blob, new_blob, not pair[1] or pair[1].startswith((b"100", _FOLDER))
                )
            yield from self.changes(old_tree, new_tree, f"{prefix}{name}/")

    def write(self, tree: str, blobs: Mapping[str, str | None], prefix: str = "") -> str:
        """A tree like this one, with each path set to a blob or removed."""
        items = dict(self._items(tree))
        below: dict[str, dict[str, str | None]] = {}
        grew = False

        def put(name: str, mode: bytes, target: str | None) -> None:
            nonlocal grew
            old = items.get(name)
            if old and _is_folder(old) != (mode == _FOLDER):
                if target:
                    raise Invalid(f"{prefix}{name} would be both a file and a folder.", "Choose another name.")
            elif target:
                grew = grew or not old
                items[name] = b"%b %b\0%b" % (mode, name.encode(errors="surrogateescape"), bytes.fromhex(target))
            else:
                items.pop(name, None)

        for path, blob in sorted(blobs.items(), key=lambda pair: pair[1] is not None):
            name, slash, rest = path.partition("/")
            if slash:
                below.setdefault(name, {})[rest] = blob
            elif blob is None:
                put(name, _FILE, None)
        for name, inner in below.items():
            old = items.get(name)
            subtree = self.write(_id(old) if old and _is_folder(old) else EMPTY_TREE, inner, f"{prefix}{name}/")
            put(name, _FOLDER, None if subtree == EMPTY_TREE else subtree)
        for name, blob in blobs.items():
            if blob and "/" not in name:
                put(name, _FILE, blob)
        if grew:
            items = dict(sorted(items.items(), key=lambda pair: _order(pair[1])))
        if not items and prefix:
            return EMPTY_TREE
        return self._remember(self._write_object(ObjectType.TREE, b"".join(items.values())), items)

    def _items(self, tree: str) -> dict[str, bytes]:
        if tree == EMPTY_TREE:
            return {}
        items = self._cache.pop(tree, None)
        if items is None:
            items = {_name(item): item for item in _ITEM.findall(self._odb.read(tree)[1])}
            self._remember(tree, items)
        self._cache[tree] = items  # last is most recently used
        return items

    def _remember(self, tree: str, items: dict[str, bytes]) -> str:
        if tree not in self._cache:
            self._cached_items += len(items) + 10
            while self._cached_items > self._CACHED_ITEMS and len(self._cache) > 16:
                self._cached_items -= len(self._cache.pop(next(iter(self._cache)))) + 10
            self._cache[tree] = items
        return tree
