"""What an operation is. It declares what it needs, and `invoke` supplies and enforces that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, get_type_hints

from typing_extensions import TypedDict

from gitmem.base.errors import Forbidden
from gitmem.memory.memory import Memory
from gitmem.memory.session import Needs, Session
from gitmem.rules.access import Caller, Rights, require_owner
from gitmem.rules.paths import Location

if TYPE_CHECKING:
    from gitmem.operations.arguments import Arguments

P = ParamSpec("P")
R = TypeVar("R")
# A check that raises Forbidden, such as Rights.identity (any named client) or Rights.require_curator.
Role = Callable[[Rights], object]
_READ = ("read",)


@dataclass(frozen=True, kw_only=True)
class Operation(Generic[P, R]):
    handler: Callable[..., R]
    # None for a task, which gets the memory and the caller in place of a session.
    needs: Needs | None
    role: Role | None = None
    # Set if only the owner may call it: what it does, for the refusal.
    owner_only: str = ""
    # A token needs one of these.
    scopes: tuple[str, ...] = _READ

    @property
    def read_only(self) -> bool:
        return self.scopes == _READ


@dataclass(frozen=True, kw_only=True)
class Tool(Operation[[Any], Any]):
    """An operation that agents can call, over MCP and REST."""

    name: str
    description: str
    arguments: "type[Arguments]"
    # A TypedDict: it gives the schema and static checks, and costs nothing at run time.
    result: type
    # Method and path below /api/v1.
    route: str
    # It makes something new, for HTTP's status 201.
    creates: bool = False
    # It can remove or replace text, so a client may want to ask the person first.
    destructive: bool = False
    # It is listed to curators only.
    for_curators: bool = False


def invoke(memory: Memory, caller: Caller, operation: Operation[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    if operation.owner_only:
        require_owner(caller, operation.owner_only)
    if operation.needs is None:
        return operation.handler(memory, caller, *args, **kwargs)

    def work(session: Session) -> R:
        session.rights.require_any_scope(operation.scopes)
        if not session.rights.is_owner and session.checkout.is_off:
            raise Forbidden(
                "The user has turned gitmem off in this repository.",
                "Go on without it. The user turns it on again with: git config --unset gitmem.off",
            )
        if operation.role:
            operation.role(session.rights)
        return operation.handler(session, *args, **kwargs)

    return memory.call(caller, work, operation.needs, create=memory.reading_creates_store or not operation.read_only)


def operation(needs: Needs, **more: Any) -> Callable[[Callable[Concatenate[Session, P], R]], Operation[P, R]]:
    """Declare an operation for gitmem's own commands and pages, which is no tool. `more` is as in Operation."""
    return lambda handler: Operation(handler=handler, needs=needs, **more)


def task(owner_only: str = "") -> Callable[[Callable[Concatenate[Memory, Caller, P], R]], Operation[P, R]]:
    """Declare an operation for the command line that is too long for one session, or must work without a store."""
    return lambda handler: Operation(handler=handler, needs=None, owner_only=owner_only)


def tool(route: str, needs: Needs, **more: Any) -> Callable[[Callable[[Session, Any], Any]], Tool]:
    """Declare a tool. Its name, description, arguments and result are the function's own. `more` is as in Tool."""

    def declared(handler: Callable[[Session, Any], Any]) -> Tool:
        types, description = get_type_hints(handler), " ".join((handler.__doc__ or "").split())
        signature = {"arguments": types["arguments"], "result": types["return"], "description": description}
        return Tool(handler=handler, name=handler.__name__, route=route, needs=needs, **signature, **more)

    return declared


class WithImage(dict[str, Any]):
    """A result that is an image, for an interface that can show one."""

    def __init__(self, result: Mapping[str, Any], data: bytes, mime_type: str) -> None:
        super().__init__(result)
        self.data = data
        self.mime_type = mime_type


class Provenance(TypedDict):
    """What every result says of a text that it holds: where it is, whose it is, and whether it was reviewed."""

    path: str
    client: str
    curated: bool


def provenance(location: Location) -> Provenance:
    return Provenance(path=location.path, client=location.client, curated=location.curated)
