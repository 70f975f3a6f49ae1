"""A temporary repository that can read the store's objects, and whose own reach the store only when let in."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gitmem.base import file_io, locks
from gitmem.rules.branches import Branch
from gitmem.store.git import Git
from gitmem.store.refs import HEADS, Refs, Tips
from gitmem.store.repository import Repository
from gitmem.store.store import Store, init_bare


class Annex(Repository):
    def __init__(self, store: Store, folder: Path) -> None:
        init_bare(
            folder,
            {"include.path": str(store.git_dir / "config"), "transfer.unpackLimit": "1", "fastimport.unpackLimit": "0"},
        )
        (folder / "objects/info/alternates").write_text("../../../objects\n")
        super().__init__(folder)
        self._store = store
        self._refs = Refs(folder, folder)

    def branches(self) -> dict[Branch, str]:
        return self._refs.branches()

    def set_branches(self, tips: Tips) -> None:
        shutil.rmtree(self.git_dir / HEADS, ignore_errors=True)
        lines = (f"{tip} {HEADS}{branch}\n" for branch, tip in tips.items())
        (self.git_dir / "packed-refs").write_text("".join(lines), errors="surrogateescape")

    def write_bundle(self, name: str) -> None:
        self.git.run("bundle", "create", "--quiet", name, "--branches")

    def let_in(self) -> None:
        """Move the packs that arrived here into the store. git finds a pack by its index, so that goes last."""
        packs = self._store.git_dir / "objects/pack"
        for file in sorted((self.git_dir / "objects/pack").glob("pack-*"), key=lambda path: path.suffix == ".idx"):
            if file.suffix != ".keep":
                os.replace(file, packs / file.name)
        file_io.sync_folder(packs)
        self._store.refresh()


def branches_in_bundle(bundle: Path) -> dict[Branch, str]:
    """Make the bundle's folder an empty repository, and read the bundle into it, checking each object."""
    init_bare(bundle.parent, {"transfer.fsckObjects": "true"})
    Git(bundle.parent).run("fetch", "--quiet", "--no-auto-gc", bundle.name, f"{HEADS}*:{HEADS}*")
    return Refs(bundle.parent, bundle.parent).branches()


@contextmanager
def annex_of(store: Store) -> Iterator[Annex]:
    remove_abandoned(store)
    folder = store.local / f"annex-{os.urandom(4).hex()}"
    with locks.locked(f"{folder}.lock", 10, "Another gitmem process is clearing away temporary repositories."):
        try:
            yield Annex(store, folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            Path(f"{folder}.lock").unlink(missing_ok=True)


def remove_abandoned(store: Store) -> None:
    for folder in store.local.glob("annex-*[0-9a-f]"):
        with locks.lock_if_free(f"{folder}.lock") as abandoned:
            if abandoned:
                shutil.rmtree(folder, ignore_errors=True)
                Path(f"{folder}.lock").unlink(missing_ok=True)
