"""Fetching from and pushing to a remote, through an annex, and checking what arrives."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace

from gitmem.base.errors import Busy, Conflict, Invalid, SecretFound, TooLarge, Unavailable
from gitmem.rules import paths
from gitmem.rules.branches import MAIN, Branch
from gitmem.rules.config import Config
from gitmem.store import commit_checks, network, walks
from gitmem.store.annex import Annex
from gitmem.store.refs import HEADS, Tips
from gitmem.store.repository import Repository
from gitmem.store.trees import FileChange
from gitmem.store.writing import check_form
from gitmem.sync.remote import without_credentials

_NAME = "gitmem"
_CHATTER = ("hint:", "Total ", "Delta ", "To ", "From ")
# What git or the remote says, as a pattern, and what to do about it.
_CURES = {
    "Host key verification failed": (
        "The host's key is not known yet. Run `gitmem sync` once at a terminal, and check its fingerprint."
    ),
    r"could not read (Username|Password)|unable to get password|Authentication failed|Permission denied \(": (
        "The remote wants credentials, and a sync never prompts. Set up a git credential helper, or an SSH key."
    ),
    "hash algorithm|mismatched (algorithms|object format)": (
        "That repository uses SHA-256, and a store SHA-1. Make one with: git init --bare --object-format=sha1"
    ),
    "dubious ownership": (
        "Another OS user owns that repository. If you trust it, add it to safe.directory as git says."
    ),
    "push protection|secrets? detect|cannot contain secrets|looks like a secret": (
        "The remote found a secret in the push. Remove it with `gitmem purge`; or, if it is none, allow it there."
    ),
}
# Well within any system's limit on a command line.
_REFS_PER_PUSH = 1000


class RemoteMoved(Busy):
    pass


class Connection:
    def __init__(self, annex: Annex, url: str, config: Config, *, interactive: bool) -> None:
        self.annex = annex
        self._url = url
        self._remote = network.Remote(annex.git, _NAME, config.sync_timeout, interactive)
        self._fetched: dict[Branch, str] = {}
        self.shown = without_credentials(url)
        # In the config, so that a password is not on gitmem's command line for git.
        annex.set_setting(f"remote.{_NAME}.url", url)

    def fetch(self) -> dict[Branch, str]:
        """The remote's branches, or none if it is empty. Refuses anything but a gitmem store."""
        self._checked(self._remote.fetch_branches(), "fetch from")
        tips = self._fetched = self.annex.branches()
        if tips and not (MAIN in tips and commit_checks.roots_of(self.annex, tips[MAIN])):
            raise Conflict(
                f"{self.shown} holds something other than a gitmem store, so it was left untouched.",
                "Use an empty repository, made with no README.",
            )
        return {branch: tip for branch, tip in tips.items() if commit_checks.is_known_branch(branch)}

    def push(self, wanted: Mapping[Branch, str | None], replacing: Tips | None = None) -> None:
        """The arguments are those of Remote.push."""
        # What a proposal's branch depends on goes in the first push.
        branches = sorted(wanted, key=lambda branch: branch.is_proposal)
        step = len(branches) if replacing else _REFS_PER_PUSH
        for some in (branches[start : start + step] for start in range(0, len(branches), step)):
            reply = self._remote.push({branch: wanted[branch] for branch in some}, replacing)
            if reply.succeeded:
                continue
            if "rejected]" in reply.text and self._has_moved(some):
                raise RemoteMoved(f"{self.shown} kept changing during the sync: {self._reason(reply)}", "Try again.")
            raise self._failure("push to", reply, forced=bool(replacing))

    def tips(self) -> dict[Branch, str]:
        """The remote's branches, without fetching them."""
        branches = {Branch(name.removeprefix(HEADS)): tip for name, tip in self._refs().items()}
        return {branch: tip for branch, tip in branches.items() if commit_checks.is_known_branch(branch)}

    def other_refs(self) -> list[str]:
        """Tags, and branches that are not gitmem's."""
        return [name for name in self._refs() if not commit_checks.is_known_branch(Branch(name.removeprefix(HEADS)))]

    def _refs(self) -> dict[str, str]:
        listed = re.findall(r"(?m)^([0-9a-f]{40})\t(\S+)$", self._checked(self._remote.list_refs(), "list"))
        return {name: tip for tip, name in listed}

    def _has_moved(self, branches: list[Branch]) -> bool:
        """Whether a push lost a race. Its words cannot tell: a remote that forbids forcing uses the same ones."""
        now = self._refs()
        return any(now.get(HEADS + branch) != self._fetched.get(branch) for branch in branches)

    def _checked(self, reply: network.Reply, doing: str) -> str:
        if not reply.succeeded:
            raise self._failure(doing, reply)
        return reply.text

    def _failure(self, doing: str, reply: network.Reply, *, forced: bool = False) -> Unavailable:
        return Unavailable(f"gitmem could not {doing} {self.shown}: {self._reason(reply)}", _cure(reply.text, forced))

    def _reason(self, reply: network.Reply) -> str:
        """git's own words, less its progress and its advice for a working tree."""
        lines = (line for line in reply.text.split("\n") if not line.startswith(_CHATTER))
        return " ".join(without_credentials("\n".join(lines), self._url).split())[:1200]


def _cure(said: str, forced: bool) -> str:
    if "Permission denied (" in said and not os.environ.get("SSH_AUTH_SOCK"):
        return (
            "This process has no SSH agent: OpenClaw, for one, does not pass SSH_AUTH_SOCK on. In ~/.ssh/config, "
            "give the host an IdentityFile with no passphrase, or an IdentityAgent; or run `gitmem sync` in a shell."
        )
    for signs, cure in _CURES.items():
        if re.search(signs, said, re.IGNORECASE):
            return cure
    if "remote rejected]" not in said:
        return "Writes go on meanwhile. Deal with the reason that git gives, then run `gitmem sync`."
    if forced:
        return (
            "If the remote forbids forced pushes, allow them on all its branches and run `gitmem purge --push` again; "
            "or give gitmem a new, empty repository with `gitmem remote URL`. Until then, `gitmem backup FILE` works."
        )
    return "The remote refused the push by a rule or hook of its own. Change that there, then run `gitmem sync`."


def check_arrivals(
    repository: Repository, theirs: Tips, ours: Tips, config: Config, *, refuse_purged: bool = True
) -> None:
    """Check what a remote sent, before any object is let in, and so before anything is mirrored."""
    new = {branch: tip for branch, tip in theirs.items() if tip != ours.get(branch)}
    for branch, tip in new.items():
        # A branch under proposals/ that is no proposal is never shown or merged, so it need not stop a backup.
        if branch.is_proposal:
            continue
        try:
            for change in repository.changes(ours.get(branch), tip):
                commit_checks.check_paths(branch, [change])
                if change.new:
                    check_form(paths.Location(change.path, branch), repository.read_blob(change.new))
                    if refuse_purged:
                        _check_not_purged(repository, change, config)
        except SecretFound as error:
            advice = "Purge it on the machine that wrote it, with --push. " + error.hint.rpartition(". ")[2]
            raise SecretFound(f"On the remote's {branch}: {error.message}", advice) from None
        except (Invalid, TooLarge) as error:
            raise type(error)(
                f"On the remote's {branch}: {error.message}", "Mend that with a commit there, then sync."
            ) from None
    check_for_secrets(repository, new, ours, config)


def _check_not_purged(repository: Repository, change: FileChange, config: Config) -> None:
    """Another gitmem has scanned what it wrote, but it cannot know all that was purged here."""
    if config.scanner.purged:
        only_purged = replace(config.scanner, formats=False)
        old, new = (repository.read_text(blob) or "" for blob in (change.old, change.new))
        only_purged.check(new, change.path, known=lambda: old)


def check_for_secrets(repository: Repository, tips: Tips, known: Tips, config: Config) -> None:
    """Scan the new commits that were made by hand. gitmem's own were scanned as they were made."""
    for commit in walks.made_by_hand(repository, tips.values(), known.values()) if tips else ():
        commit_checks.check_commit(repository, None, commit, config)
