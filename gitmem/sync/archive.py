"""One file that holds every branch and the config: a tar of a git bundle, config.json and a manifest."""

import hashlib
import io
import json
import os
import shutil
import tarfile
import tempfile
import time
from pathlib import Path
from typing import Any

from gitmem.base import file_io, system
from gitmem.base.errors import Conflict, Invalid, Unavailable
from gitmem.memory.memory import WHOLE_STORE, Memory
from gitmem.memory.session import Needs, Session
from gitmem.rules import paths
from gitmem.rules.config import parse_config
from gitmem.store.annex import annex_of, branches_in_bundle
from gitmem.store.refs import Tips
from gitmem.store.store import FORMAT, Store, check_known_format
from gitmem.store.trees import blob_id
from gitmem.sync.cloning import create_from
from gitmem.sync.remote import SyncRecord
from gitmem.workspace import disk

_MANIFEST, _BUNDLE, _CONFIG = "gitmem-backup.json", "store.bundle", "config.json"


def write_backup(memory: Memory, file: Path) -> dict[str, Any]:
    if file.exists() and not _is_backup(file):
        raise Conflict(f"{file} is there already, and is not a gitmem backup.", "Choose another name.")
    if not file.parent.is_dir():
        raise Invalid(f"There is no folder {file.parent}.", "Make it first.")

    def write(session: Session) -> dict[str, Any]:
        store, tips = session.store, session.store.all_tips()
        staged = file.with_name(f".{file.name}.{os.urandom(4).hex()}.tmp")
        with annex_of(store) as annex:
            folder = annex.git_dir
            annex.set_branches(tips)
            annex.write_bundle(_BUNDLE)
            (folder / _CONFIG).write_bytes(
                session.places.config.read_bytes() if session.places.config.exists() else b"{}\n"
            )
            sums = {name: _sha256(folder / name) for name in (_BUNDLE, _CONFIG)}
            (folder / _MANIFEST).write_text(json.dumps({"format": FORMAT, "sha256": sums}, indent=1))
            try:
                _write_tar(folder, staged)
                _verify(staged, folder / "check", tips)
                staged.replace(file)
            finally:
                staged.unlink(missing_ok=True)
        file_io.sync_folder(file.parent)
        record = SyncRecord.load(store)
        record.archived_at = time.time()
        record.save(store)
        return {"file": str(file), "sha256": _sha256(file), "bytes": file.stat().st_size, "branches": len(tips)}

    return memory.call(WHOLE_STORE, write, Needs.FRESH_DISK | Needs.PROPOSALS)


def restore(memory: Memory, file: Path) -> int:
    places = memory.places
    with tempfile.TemporaryDirectory(prefix="gitmem-restore-") as folder:
        _unpack(file, Path(folder))
        settings = Path(folder, _CONFIG).read_bytes()
        config = parse_config(settings, f"{_CONFIG} in {file}")

        def finish(store: Store, tips: Tips) -> None:
            differing = _differing_on_disk(store, tips, disk.Disk(places.root, places.wiki))
            if places.config.exists() and parse_config(places.config.read_bytes(), "") != config:
                differing.append(str(places.config))
            if differing:
                raise Conflict(
                    f"Some files differ from the backup: {', '.join(differing[:10])}.",
                    "Nothing was changed. Move them aside, or restore into an empty folder with --root.",
                )
            if not places.config.exists():
                file_io.write_atomically(places.config, settings)

        return create_from(memory, str(Path(folder, _BUNDLE)), config, finish)


def _differing_on_disk(store: Store, tips: Tips, on_disk: disk.Disk) -> list[str]:
    """Such a file would be taken for an edit, and merged into what was restored."""
    found = []
    for branch in (each for each in tips if each.holds_files):
        for path, blob in store.version(tips[branch]).files().items():
            if paths.can_be_mirrored(path, branch):
                reading = disk.read(on_disk.file(on_disk.name_of(path)))
                if reading and blob_id(reading.data) != blob:
                    found.append(path)
    return found


def _write_tar(folder: Path, target: Path) -> None:
    with open(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as raw:
        with tarfile.open(fileobj=raw, mode="w") as archive:
            for name in (_MANIFEST, _CONFIG, _BUNDLE):
                archive.add(folder / name, name)
        raw.flush()
        system.sync(raw.fileno())


def _verify(file: Path, scratch: Path, tips: Tips) -> None:
    """Read it back as a restore would, into a repository that has nothing else."""
    scratch.mkdir()
    _unpack(file, scratch)
    if branches_in_bundle(scratch / _BUNDLE) != tips:
        raise Unavailable("The archive did not read back as it was written.", "Check the disk, and try again.")


def _unpack(file: Path, folder: Path) -> None:
    try:
        with tarfile.open(file) as archive:
            for name in (_MANIFEST, _CONFIG, _BUNDLE):
                with (folder / name).open("wb") as target:
                    shutil.copyfileobj(archive.extractfile(name) or io.BytesIO(), target)
                if name == _MANIFEST:
                    manifest = json.loads((folder / name).read_bytes())
                    check_known_format(str(manifest["format"]))
                elif _sha256(folder / name) != manifest["sha256"][name]:
                    raise ValueError(name)
    except (tarfile.TarError, KeyError, ValueError, TypeError, AttributeError, EOFError):
        raise Invalid(
            f"{file} is damaged, or is not a gitmem backup.", "Compare its SHA-256 with the one that was printed."
        ) from None


def _is_backup(file: Path) -> bool:
    """An empty file, as from mktemp, may be replaced too."""
    if not file.is_file():
        return False
    with file.open("rb") as opened:
        start = opened.read(2048)
    return not start or _MANIFEST.encode() in start


def _sha256(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
