"""Fetching from and pushing to a remote, through an annex, and checking what arrives."""

import os
import re
from collections.abc import Mapping

from gitmem import incoming, paths
from gitmem.config import Config
from gitmem.errors import Busy, Conflict, Invalid, TooLarge, Unavailable
from gitmem.paths import Location
from gitmem.store import network
from gitmem.store.annex import Annex
from gitmem.store.refs import HEADS
from gitmem.store.repository import Commit, Repository
from gitmem.sync.remote import without_credentials
from gitmem.writing import check_form

_NAME = "gitmem"
_LOST_RACE = (
    "fetch first",
    "non-fast-forward",
    "stale info",
    "cannot lock ref",
    "failed to update ref",
    "incorrect old value",
    "already exists",
)
_PUSH_OPTIONS = ("--progress", "--atomic", "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no")
# Well within any system's limit on a command line.
_REFS_PER_PUSH = 1000


class RemoteMoved(Busy):
    pass


class Connection:
    def __init__(self, annex: Annex, url: str, config: Config, *, interactive: bool) -> None:
        self.annex = annex
        self._url = url
        self._config = config
        self._interactive = interactive
        self.shown = without_credentials(url)
        # In the config, so that a password is not on gitmem's command line for git.
        annex.set_setting(f"remote.{_NAME}.url", url)

    def fetch(self) -> dict[str, str]:
        """The remote's branches, or none if it is empty. Refuses anything but a gitmem store."""
        options = (
            "--progress",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-auto-gc",
            "--no-write-commit-graph",
            "--no-recurse-submodules",
        )
        self._run(["fetch", *options, _NAME, f"+{HEADS}*:{HEADS}*"], "fetch from")
        tips = self.annex.branches()
        if tips and not (paths.MAIN in tips and incoming.roots_of(self.annex, tips[paths.MAIN])):
            raise Conflict(
                f"{self.shown} holds something other than a gitmem store, so it was left untouched.",
                "Use an empty repository, made with no README.",
            )
        return {branch: tip for branch, tip in tips.items() if incoming.is_known_branch(branch)}

    def push(self, wanted: Mapping[str, str | None], replacing: Mapping[str, str] | None = None) -> None:
        """None deletes a branch. Only with `replacing`, the tips that may be overwritten, is anything forced."""
        # What a proposal's branch depends on goes in the first push.
        branches = sorted(wanted, key=lambda branch: branch.startswith(paths.PROPOSALS))
        step = len(branches) if replacing else _REFS_PER_PUSH
        for some in (branches[start : start + step] for start in range(0, len(branches), step)):
            leases = [f"--force-with-lease={HEADS}{b}:{replacing.get(b, '')}" for b in some] if replacing else []
            self._run(
                ["push", *_PUSH_OPTIONS, *leases, _NAME, *(f"{wanted[b] or ''}:{HEADS}{b}" for b in some)], "push to"
            )

    def other_refs(self) -> list[str]:
        """Tags, and branches that are not gitmem's."""
        names = re.findall(r"(?m)^[0-9a-f]{40}\t(\S+)$", self._run(["ls-remote", "--refs", _NAME], "list"))
        return [name for name in names if not incoming.is_known_branch(name.removeprefix(HEADS))]

    def _run(self, arguments: list[str], doing: str) -> str:
        reply = network.run(self.annex.git, arguments, silence=self._config.sync_timeout, interactive=self._interactive)
        if reply.succeeded:
            return reply.text
        lines = (
            line
            for line in reply.text.split("\n")
            if not line.startswith(("hint:", "Total ", "Delta ", "To ", "From "))
        )
        said = " ".join(without_credentials("\n".join(lines), self._url).split())[:600]
        if doing == "push to" and any(sign in reply.text for sign in _LOST_RACE):
            raise RemoteMoved(f"{self.shown} kept changing during the sync: {said}", "Try again.")
        raise Unavailable(f"gitmem could not {doing} {self.shown}: {said}", _cure(reply.text))


def _cure(said: str) -> str:
    if "Permission denied (" in said and not os.environ.get("SSH_AUTH_SOCK"):
        return (
            "This process has no SSH agent: Codex and OpenClaw do not pass SSH_AUTH_SOCK on. In ~/.ssh/config, "
            "give the host an IdentityFile with no passphrase, or an IdentityAgent; or run `gitmem sync` in a shell."
        )
    if "Host key verification failed" in said:
        return "The host's key is not known yet. Run `gitmem sync` once at a terminal, and check its fingerprint."
    if any(
        sign in said
        for sign in (
            "could not read Username",
            "could not read Password",
            "Authentication failed",
            "Permission denied (",
        )
    ):
        return "The remote wants credentials, and a sync never prompts. Set up a git credential helper, or an SSH key."
    return "Writes go on meanwhile. Check the URL with `gitmem remote`, and the network; then run `gitmem sync`."


def check_arrivals(repository: Repository, theirs: Mapping[str, str], ours: Mapping[str, str], config: Config) -> None:
    """Before any object is let in, and so before anything is mirrored."""
    new = {branch: tip for branch, tip in theirs.items() if tip != ours.get(branch)}
    for branch, tip in new.items():
        # A branch under proposals/ that is no proposal is never shown or merged, so it need not stop a backup.
        if branch.startswith(paths.PROPOSALS):
            continue
        try:
            for change in repository.changes(ours.get(branch), tip):
                incoming.check_paths(branch, [change])
                if change.new:
                    check_form(Location(change.path, branch), repository.read_blob(change.new))
        except (Invalid, TooLarge) as error:
            raise type(error)(
                f"On the remote's {branch}: {error.message}", "Mend that with a commit there, then sync."
            ) from None
    check_for_secrets(repository, new, ours, config)


def check_for_secrets(
    repository: Repository, tips: Mapping[str, str], known: Mapping[str, str], config: Config
) -> None:
    """Of the commits that were made by hand. gitmem's own were scanned as they were made."""
    for commit in _by_hand(repository, tips, known):
        incoming.check_commit(repository, None, commit, config)


def _by_hand(repository: Repository, tips: Mapping[str, str], known: Mapping[str, str]) -> list[Commit]:
    revisions = "\n".join([*tips.values(), *(f"^{tip}" for tip in known.values())]).encode()
    listed = (
        repository.git.run("rev-list", "--no-commit-header", "--format=%H %ce", "--stdin", stdin=revisions)
        if tips
        else ""
    )
    return [repository.commit(line[:40]) for line in listed.split("\n") if line and not line.endswith("@gitmem")]
