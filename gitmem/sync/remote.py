"""The remote's address, and how far behind it is."""

import json
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from urllib.parse import unquote

from gitmem.base import file_io
from gitmem.base.errors import Invalid
from gitmem.base.text import counted, printable
from gitmem.rules.branches import Branch
from gitmem.rules.config import Config
from gitmem.rules.store_places import absolute
from gitmem.store import walks
from gitmem.store.store import Store

URL_SETTING = "remote.origin.url"
# Over HTTP the user name is often the token.
_CREDENTIALS = re.compile(r"(https?://)\S*@|(://[^\s/@:]*:)\S*@", re.IGNORECASE)
_RECENT_BACKUP_SECONDS = 7 * 86400
# A server syncs within seconds, so only work that has waited longer is worth a warning.
_LATE_SECONDS = 600


def checked_url(given: str) -> str:
    url = given.strip()
    names_a_helper = "::" in url.partition("/")[0].partition("[")[0]  # such as ext::, which runs a command
    if not url or url.startswith("-") or printable(url) != url or "\n" in url or names_a_helper:
        raise Invalid(
            "That is not a git URL or a path.", "Give one such as git@host:me/memory.git or /backup/memory.git."
        )
    return str(absolute(url)) if local_path(url) == url else url


def local_path(url: str) -> str | None:
    if url.startswith("file://"):
        return unquote(url.removeprefix("file://"))
    return None if ":" in url.partition("/")[0] else url


def without_credentials(text: str, url: str = "") -> str:
    text = _CREDENTIALS.sub(lambda found: f"{found[1] or found[2]}***@", text)
    if password := re.search(r"://[^/@:]*:(.{4,})@", url):
        text = text.replace(password[1], "***").replace(unquote(password[1]), "***")
    return text


@dataclass
class SyncRecord:
    """What the last sync and the last archive came to. Losing it costs only a warning."""

    synced_at: float = 0
    tried_at: float = 0
    failures: int = 0
    problem: str = ""
    # The remote's branches after the last sync.
    tips: dict[Branch, str] = field(default_factory=dict)
    archived_at: float = 0

    @staticmethod
    def load(store: Store) -> "SyncRecord":
        try:
            saved = dict(json.loads((store.local / "sync.json").read_bytes()))
            saved["tips"] = {Branch(name): tip for name, tip in dict(saved.get("tips", {})).items()}
            return SyncRecord(**{each.name: saved[each.name] for each in fields(SyncRecord) if each.name in saved})
        except (OSError, ValueError, TypeError):
            return SyncRecord()

    def save(self, store: Store) -> None:
        file_io.write_atomically(store.local / "sync.json", json.dumps(asdict(self)).encode())

    @property
    def next_try(self) -> float:
        return self.tried_at + min(5 * 2 ** min(self.failures, 8), 900) if self.failures else 0


def tips_to_send(store: Store, config: Config) -> dict[Branch, str]:
    tips = store.all_tips()
    return {branch: tip for branch, tip in tips.items() if config.push_private or not branch.is_private}


def private_on_remote(record: SyncRecord, config: Config, may_read: Callable[[Branch], bool]) -> Iterator[str]:
    """Turning `pushPrivate` off takes back nothing that was sent, and a sync deletes no notes."""
    sent = [branch for branch in record.tips if branch.is_private and may_read(branch)]
    if sent and not config.push_private:
        yield (
            f"pushPrivate is off, but the remote still has private notes that were sent earlier. To remove them, "
            f"the owner runs `gitmem git push origin --delete {' '.join(sent)}`, and then `gitmem sync`."
        )


@dataclass(frozen=True)
class Standing:
    url: str | None
    record: SyncRecord
    unsent: int
    oldest_unsent: float | None

    @staticmethod
    def of(store: Store, tips: dict[Branch, str]) -> "Standing":
        url, record = store.setting(URL_SETTING), SyncRecord.load(store)
        ahead = [tip for branch, tip in tips.items() if url and record.tips.get(branch) != tip]
        sent = filter(store.has, record.tips.values())
        times = [time for _, time, _ in walks.dated_ancestry(store, ahead, sent)] if ahead else []
        return Standing(url and without_credentials(url), record, len(times), min(times, default=None))

    def warnings(self) -> Iterator[str]:
        record, now = self.record, time.time()
        if not self.url:
            if now - record.archived_at > _RECENT_BACKUP_SECONDS:
                yield (
                    "There is no remote and no recent backup, and your own repository's push does not carry the notes. "
                    "The owner should run `gitmem remote URL`, or `gitmem backup FILE`."
                )
        elif record.problem or now - (self.oldest_unsent or now) > _LATE_SECONDS:
            last = f"The last sync was at {stamp(record.synced_at)}." if record.synced_at else "It has never synced."
            why = record.problem or "Run `gitmem sync`, or leave a server running."
            yield f"The backup is {counted(self.unsent, 'commit')} behind. {last} {why}"


def stamp(moment: float) -> str | None:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}" if moment else None
