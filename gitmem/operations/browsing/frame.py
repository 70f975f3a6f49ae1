"""What every page shows round its own content."""

from typing import Any

from gitmem.memory.session import Needs, Session
from gitmem.operations.arguments import Arguments
from gitmem.operations.memory_status import memory_status
from gitmem.operations.operation import operation


@operation(Needs.DISK | Needs.PROPOSALS)
def frame(session: Session) -> dict[str, Any]:
    status = memory_status.handler(session, Arguments())
    return {"status": status, "projects": session.known_projects().all, "zone": session.config.zone, "now": session.now}
