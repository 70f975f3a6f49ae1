from pydantic import Field
from typing_extensions import TypedDict

from gitmem.markdown import entries
from gitmem.memory.session import Needs, Session, no_such_entry
from gitmem.operations.arguments import Arguments, Label
from gitmem.operations.operation import tool
from gitmem.rules import attachments, paths
from gitmem.rules.access import Rights
from gitmem.store.message import Message
from gitmem.store.repository import Version
from gitmem.store.writing import Change, check_shareable


class Attach(Arguments):
    id: Label
    name: Label
    data: str = Field(description="Base64.")


class Attached(TypedDict):
    path: str
    commit: str


@tool("POST /notes/{id}/attachments", Needs.DISK, role=Rights.identity, creates=True, scopes=("write",))
def memory_attach(session: Session, arguments: Attach) -> Attached:
    """Attach a file to an entry of yours. memory_get on its path fetches it; memory_update deletes it."""
    data, entry_id = attachments.from_base64(arguments.data), arguments.id.strip()
    note = session.to_write(session.find_entry(entry_id).location.path)
    path = session.snapshot.branch(note.branch).spelling(attachments.path_for(note, entry_id, arguments.name))
    if paths.is_markdown(path) and not note.private:
        check_shareable(data.decode(errors="replace"), "The attachment")

    def build(version: Version) -> Change:
        if not entries.find(version.text(note.path) or "", entry_id):
            raise no_such_entry(entry_id)
        return Change({path: data}, Message(f"Attach {path.rpartition('/')[2]} to entry {entry_id}"))

    return Attached(path=path, commit=session.commit(note.branch, build))
