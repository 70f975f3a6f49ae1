"""One view of the branches, for the length of a call."""

from gitmem.rules import paths
from gitmem.rules.config import Config
from gitmem.rules.paths import Location
from gitmem.store.repository import Version
from gitmem.store.store import Store


class Snapshot:
    """Each branch is read once, when it is first needed."""

    def __init__(self, store: Store, config: Config) -> None:
        self._store = store
        self._config = config
        self._versions: dict[str, Version] = {}

    def branch(self, name: str) -> Version:
        if name not in self._versions:
            self._versions[name] = self._store.branch(name)
        return self._versions[name]

    def locate(self, path: str) -> Location:
        """The branch that holds a path, or would, and the path as that branch spells it."""
        branch = paths.claimed_branch(path)
        if branch not in (paths.MAIN, paths.WORKSPACE):
            workspace = self.branch(paths.WORKSPACE)
            if not self._is_client(paths.client_of(branch)):
                branch = paths.WORKSPACE
            elif workspace.blob(workspace.spelling(path)) and not self.branch(branch).blob(path):
                branch = paths.WORKSPACE  # a file stays on the branch that first held it
        return Location(self.branch(branch).spelling(path), branch)

    def text(self, location: Location) -> str | None:
        return self.branch(location.branch).text(location.path)

    def _is_client(self, client: str) -> bool:
        branches = paths.branch_of(client), paths.branch_of(client, private=True)
        return self._config.allows(client) or any(map(self._store.refs.read, branches))
