"""Running operations for requests, on a few threads that each keep the memory open."""

import asyncio
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from gitmem import operations
from gitmem.admin.job_starter import Background
from gitmem.admin.tokens import Tokens
from gitmem.memory.memory import Memory
from gitmem.memory.session import Session
from gitmem.rules.access import Caller
from gitmem.rules.store_places import Places

T = TypeVar("T")


class Service:
    def __init__(self, places: Places) -> None:
        self.places = places
        self.tokens = Tokens(places.store)
        self.background = Background(places, tethered=True)
        self._local = threading.local()
        self._first = self._local.memory = self.background.attend(Memory(places))
        # Apart, so that reads never queue behind the disk. More threads would only contend for the interpreter.
        self._readers = ThreadPoolExecutor(2)
        self._writers = ThreadPoolExecutor(2)

    @property
    def memory(self) -> Memory:
        """This thread's own."""
        if not hasattr(self._local, "memory"):
            self._local.memory = self.background.attend(self._first.for_another_thread())
        memory: Memory = self._local.memory
        return memory

    async def run(self, caller: Caller, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        threads = self._readers if operations.load(name).read_only else self._writers
        return await asyncio.wrap_future(
            threads.submit(lambda: operations.invoke(self.memory, caller, name, arguments))
        )

    async def read(self, caller: Caller, work: Callable[[Session], T]) -> T:
        def scoped(session: Session) -> T:
            session.rights.require_any_scope(("read",))
            return work(session)

        return await asyncio.wrap_future(self._readers.submit(lambda: self.memory.call(caller, scoped)))
