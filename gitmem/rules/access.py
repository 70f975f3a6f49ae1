"""Who may do what. Every operation and interface asks here."""

from dataclasses import dataclass
from pathlib import Path

from gitmem.base.errors import Forbidden
from gitmem.base.text import one_line
from gitmem.rules import paths
from gitmem.rules.branches import EXTERNAL, MAIN, OWNER, Branch, is_client
from gitmem.rules.config import Config
from gitmem.rules.paths import Location

SCOPES = ("read", "write", "propose", "review", "private")


@dataclass(frozen=True)
class Caller:
    client: str | None = None
    # False when the caller merely named itself in an argument.
    pinned: bool = False
    scopes: frozenset[str] = frozenset(SCOPES)
    token: str | None = None
    # Where it works: a project that it has named, or else a folder to find the project from.
    project: str | None = None
    folder: Path | None = None
    # The name was typed for this one call, so its last part will do.
    may_abbreviate: bool = False

    @staticmethod
    def named(client: str | None, *, pinned: bool) -> "Caller":
        name = (client or "").strip().lower()
        return Caller(name, pinned) if name else Caller()


def require_owner(caller: Caller, doing: str) -> None:
    """This needs no config, so the owner can still mend one that is broken."""
    if not (caller.client == OWNER and caller.pinned):
        raise Forbidden(f"Only the owner may {doing}.", "Ask the person who owns this memory to do it.")


class Rights:
    """What one admitted caller may do under one config."""

    def __init__(self, caller: Caller, config: Config) -> None:
        _admit(caller, config)
        self.caller = caller
        self.client = client = caller.client
        self.is_owner = client == OWNER
        self.is_curator = self.is_owner or (caller.pinned and client in config.curators)
        self.is_external = bool(client and client.startswith(EXTERNAL))
        self._own = config.namespaces.get(client) if client and caller.pinned else None
        self._shared = config.namespaces.get("external") if self.is_external and caller.pinned else None
        self._mirrors = config.mirrors
        self.has_grants = bool(self._own or self._shared)

    def identity(self) -> str:
        if self.client is None:
            raise Forbidden(
                "No client id was given, so this caller can only read.",
                "Set MCP_MEMORY_CLIENT_ID to your own id, such as claude or codex; over MCP, client_id works too.",
            )
        return self.client

    def require_any_scope(self, scopes: tuple[str, ...]) -> None:
        if self.caller.scopes.isdisjoint(scopes):
            raise Forbidden(f"This token lacks the `{scopes[0]}` scope.", "Ask the owner for a token that has it.")

    def reads_branch(self, branch: Branch) -> bool:
        """Whether all of a branch is readable. A grant may open part of another."""
        own = branch != MAIN and branch.client == self.client
        if branch.is_private:
            return self.caller.pinned and "private" in self.caller.scopes and (own or self.is_owner)
        return own or branch == MAIN or not self.is_external

    def reads(self, location: Location) -> bool:
        if self.reads_branch(location.branch):
            return True
        return not location.private and (self._in_own_folder(location.path) or self._granted(location.path, read=True))

    def reads_proposals_of(self, client: str) -> bool:
        if not self.is_external or client == self.client or self.is_curator:
            return True
        return is_client(client) and self.reads(Location(paths.notes_folder(client), Branch.of(client)))

    def writes(self, location: Location) -> bool:
        if self.client is None or self._needs_pinning(location):
            return False
        if location.private:
            return self.reads_branch(location.branch)
        if self.is_owner or (location.curated and self.is_curator):
            return True
        return self._in_own_folder(location.path) or self._granted(location.path, read=False)

    def require_write(self, location: Location) -> None:
        client = self.identity()
        if self.writes(location):
            return
        if location.curated:
            raise Forbidden(
                f"{location.path} is trusted memory, which {client} may not change directly.",
                "Propose the change with memory_propose_update (gitmem propose); a curator will review it.",
            )
        if location.private and location.client == client:
            raise Forbidden(
                "Private notes need a pinned identity, or a token with the `private` scope.",
                "Have MCP_MEMORY_CLIENT_ID set for this server. Write the note as shared only if anyone may read it.",
            )
        if self._needs_pinning(location):
            raise Forbidden(
                f"{location.path} is also a file on disk, which agents load, so writing it needs a pinned identity.",
                "Have MCP_MEMORY_CLIENT_ID set for this server.",
            )
        raise Forbidden(
            f"{client} may not write {location.path}.",
            f"Write under {paths.notes_folder(client)} or {paths.inbox_folder(client)}, or use memory_append.",
        )

    def require_proposer(self) -> str:
        if self.is_curator and not self.is_owner:
            raise Forbidden(
                "A curator does not propose: it would be reviewing itself.",
                "Change trusted memory directly, with memory_update or wiki_update.",
            )
        return self.identity()

    def require_curator(self) -> str:
        if not self.is_curator:
            raise Forbidden(
                "Only a curator may accept or reject a proposal.",
                "Leave it for the curator. You may comment on it, or withdraw one of your own.",
            )
        return self.identity()

    def require_tidier(self) -> None:
        if not self.is_curator:
            raise Forbidden(
                "Only a curator may tidy the memory.", "To correct a note, append one with metadata.supersedes."
            )

    def writable_prefixes(self) -> list[str]:
        if self.client is None:
            return []
        if self.is_owner:
            return [paths.MEMORY_FILE, "memory/", "wiki/"]
        prefixes = [paths.notes_folder(self.client), paths.inbox_folder(self.client)]
        if self._needs_pinning(Location(prefixes[0], Branch.of(self.client))):
            return []
        prefixes += [paths.MEMORY_FILE, paths.SYNTHESES] if self.is_curator else []
        for namespace in filter(None, (self._own, self._shared)):
            granted = (prefix for prefix in namespace.write if self._granted(prefix, read=False))
            prefixes += [paths.MEMORY_FILE if prefix == "memory.md/" else prefix for prefix in granted]
        return list(dict.fromkeys(prefixes))

    def _needs_pinning(self, location: Location) -> bool:
        """OpenClaw promotes text from the files on disk into MEMORY.md, so a mere claim to a name is not enough."""
        return not self.caller.pinned and self._mirrors(location.branch)

    def _in_own_folder(self, path: str) -> bool:
        client = self.client
        return client is not None and path.startswith((paths.notes_folder(client), paths.inbox_folder(client)))

    def _granted(self, path: str, *, read: bool) -> bool:
        folded = paths.fold(path) + "/"
        among_externals = folded.startswith(("memory/external/", "wiki/inbox/external/"))
        for namespace in filter(None, (self._own, None if among_externals else self._shared)):
            if folded.startswith((*namespace.write, *(namespace.read if read else ()))):
                return True
        return False


def _admit(caller: Caller, config: Config) -> None:
    client = caller.client
    if client == OWNER:
        if not caller.pinned:
            raise Forbidden("`owner` cannot be claimed with client_id.", "Use your own client id.")
    elif not config.allowed_clients:
        raise Forbidden(
            f"No client is let in: allowedClients is empty in {config.origin}.", "Ask the owner to list you there."
        )
    elif client is not None and not (is_client(client) and config.allows(client)):
        raise Forbidden(
            f"The client {one_line(client, 80)!r} is not in allowedClients ({config.origin}).",
            f"Allowed: {', '.join(config.allowed_clients)}. The owner can add a client to the config.",
        )
