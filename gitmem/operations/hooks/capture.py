"""One note for each conversation, kept up to date at each stop. It is off until the person turns it on."""

from gitmem.base.secret_scan import mask
from gitmem.base.text import visible
from gitmem.markdown.entries import derived_id, keyed_id
from gitmem.markdown.privacy import text_asks
from gitmem.memory.session import Needs, Session
from gitmem.operations.arguments import validated
from gitmem.operations.files.memory_update import Update, memory_update
from gitmem.operations.hooks.quoting import capture_key
from gitmem.operations.notes.memory_append import Append, memory_append
from gitmem.operations.operation import operation
from gitmem.rules.access import Rights

_ANSWER_CHARS = 600
# A secret is masked before the cut, since half of one is not recognised. None is longer than this.
_MASKED_CHARS = 20_000


@operation(Needs.DISK, role=Rights.identity, scopes=("write",))
def capture_answer(session: Session, conversation: str, answer: str, last: str) -> str:
    """`last` is what the call before returned: a hash of the note as it was left. One that has been changed, pinned
    or deleted since is left alone."""
    if text_asks(answer):  # its mark may lie past the cut
        return last
    masked = visible(mask(answer.strip()[:_MASKED_CHARS]))
    start = masked if len(masked) <= _ANSWER_CHARS else masked[: _ANSWER_CHARS - 1] + "…"
    project = session.known_projects().current
    place = (f" in {project}" if project else "") + (f", on {session.git_branch}" if session.git_branch else "")
    content, key = f"The last answer of a conversation{place}:\n\n{start}", capture_key(conversation)
    about = {"capturedByHook": True, "gitBranch": session.git_branch or None}
    note = session.view().entry(keyed_id(session.rights.identity(), False, key))
    if last and not (note and derived_id(note.text) == last and not note.metadata.pinned):
        return last
    if note:
        change = {"target": note.entry_id, "mode": "rewrite", "content": content, "metadata": about}
        memory_update.handler(session, validated(Update, change))
    else:
        metadata = {name: value for name, value in about.items() if value}
        memory_append.handler(session, validated(Append, {"content": content, "key": key, "metadata": metadata}))
    return derived_id(content)
