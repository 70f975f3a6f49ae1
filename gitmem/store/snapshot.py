"""One view of the branches, for the length of a call."""

from functools import cached_property

from gitmem.rules import paths
from gitmem.rules.branches import MAIN, WORKSPACE, Branch
from gitmem.rules.config import Config
from gitmem.store.repository import Version
from gitmem.store.store import Store


class Snapshot:
    """Each branch is read once, when it is first needed."""

    def __init__(self, store: Store, config: Config) -> None:
        self._store = store
        self._config = config
        self._tips: dict[str, str | None] = {}

    def renewed(self) -> "Snapshot":
        return Snapshot(self._store, self._config)

    def tip(self, branch: Branch) -> str | None:
        if branch not in self._tips:
            self._tips[branch] = self._store.main if branch == MAIN else self._store.refs.read(branch)
        return self._tips[branch]

    def content_tips(self) -> dict[Branch, str]:
        return {branch: tip for branch in self._content_branches if (tip := self.tip(branch))}

    def branch(self, name: Branch) -> Version:
        """A branch that does not exist yet is empty, and starts at the root commit."""
        return self._store.version(self.tip(name) or self._store.root)

    @cached_property
    def _content_branches(self) -> list[Branch]:
        return self._store.content_branches()

    def locate(self, path: str) -> paths.Location:
        """The branch that holds a path, or would, and the path as that branch spells it."""
        branch = paths.claimed_branch(path)
        if branch not in (MAIN, WORKSPACE):
            workspace = self.branch(WORKSPACE)
            if not self._is_client(branch.client):
                branch = WORKSPACE
            elif workspace.blob(workspace.spelling(path)) and not self.branch(branch).blob(path):
                branch = WORKSPACE  # a file stays on the branch that first held it
        return paths.Location(self.branch(branch).spelling(path), branch)

    def text(self, location: paths.Location) -> str | None:
        return self.branch(location.branch).text(location.path)

    def _is_client(self, client: str) -> bool:
        branches = Branch.of(client), Branch.of(client, private=True)
        return self._config.allows(client) or any(map(self.tip, branches))
