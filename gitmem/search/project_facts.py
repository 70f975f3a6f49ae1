"""What the index holds that tells one reader of projects: identities, pages and renames."""

from collections.abc import Iterable

from gitmem.rules.branches import MAIN, Branch
from gitmem.rules.project_groups import Rename
from gitmem.rules.projects import Stored
from gitmem.search.index import FIRST_PRIVATE_ID
from gitmem.search.view import Found, View


def stored_projects(view: View) -> Stored:
    """It steps from name to name in the index, so its cost does not grow with the notes."""
    exists = f"EXISTS (SELECT 1 FROM passages WHERE project = name AND {view.readable('id')}"
    query = f"""
        WITH RECURSIVE names (name) AS (
            SELECT '' UNION ALL
            SELECT (SELECT min(project) FROM passages WHERE project > name) FROM names WHERE name NOTNULL
        )
        SELECT name, {exists} AND +id < {FIRST_PRIVATE_ID}) FROM names WHERE {exists})"""
    is_shared = dict(view.sql.execute(query))
    pages: tuple[list[tuple[str, str]], list[tuple[str, str]]] = [], []
    query = "SELECT DISTINCT path, branch, project, made_in FROM files WHERE project NOTNULL OR made_in NOTNULL"
    for path, branch, project, made_in in view.sql.execute(f"{query} ORDER BY path"):
        if view.rights.reads_branch(Branch(branch)):
            is_shared |= dict.fromkeys(filter(None, (project, made_in)), True)
            pages[branch != MAIN].extend([(path, project)] if project else [])
    private = frozenset(name for name, shared in is_shared.items() if not shared)
    return Stored(frozenset(is_shared), private, _renames_in(view.renamings), *map(tuple, pages))


def old_renames(view: View) -> tuple[Rename, ...]:
    """Those from before 0.3.0."""
    return _renames_in(each for each in view.renamings if each.entry and not each.entry.record)


def _renames_in(records: Iterable[Found]) -> tuple[Rename, ...]:
    return tuple(record for each in records if isinstance(record := each.record, Rename))
