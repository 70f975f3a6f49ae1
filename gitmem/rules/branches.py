"""Clients' names, and the store's branches."""

import re

OWNER = "owner"
DISK = "disk"
EXTERNAL = "external:"
PROPOSALS = "proposals/"
# No branch in git: below this, the index keeps the lines of each client's open proposals.
_PENDING = "pending/"
_SHARED, _PRIVATE = "ns/", "private/"
# Below these, each branch is one client's.
OF_CLIENTS = _SHARED, _PRIVATE
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_RESERVED = frozenset({"external", "workspace", "disk", "dreaming", "imports"})


def is_client(client: str) -> bool:
    name = client.removeprefix(EXTERNAL)
    return bool(_NAME.fullmatch(name)) and name not in _RESERVED


def folder_of(client: str) -> str:
    return client.replace(":", "/")


class Branch(str):
    """A branch's name, which says whose it is and who may read it. It is a str, since git and SQLite take it as one."""

    __slots__ = ()

    @staticmethod
    def of(client: str, private: bool = False) -> "Branch":
        return Branch((_PRIVATE if private else _SHARED) + folder_of(client))

    @staticmethod
    def pending_of(client: str) -> "Branch":
        return Branch(_PENDING + folder_of(client))

    @property
    def client(self) -> str:
        """Whose text it holds: a client, `main` or `workspace`."""
        return self.partition("/")[2].replace("/", ":") or str(self)

    @property
    def is_private(self) -> bool:
        return self.startswith(_PRIVATE)

    @property
    def is_proposal(self) -> bool:
        return self.startswith(PROPOSALS)

    @property
    def is_pending(self) -> bool:
        return self.startswith(_PENDING)

    @property
    def holds_files(self) -> bool:
        """As all do but the proposals, the decisions, and any that a person has made with git."""
        return self in (MAIN, WORKSPACE) or (self.startswith(OF_CLIENTS) and ":" not in self and is_client(self.client))


MAIN = Branch("main")
WORKSPACE = Branch("ns/workspace")
DECISIONS = Branch("decisions")
