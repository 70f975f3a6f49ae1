"""Running operations for requests, on a few threads that each keep the memory open."""

import asyncio
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

from gitmem import operations
from gitmem.admin.job_starter import JobStarter
from gitmem.admin.tokens import Tokens
from gitmem.memory.memory import Memory
from gitmem.operations.operation import Operation, invoke
from gitmem.rules.access import Caller
from gitmem.rules.store_places import Places

P = ParamSpec("P")
T = TypeVar("T")


class Service:
    def __init__(self, places: Places) -> None:
        self.places = places
        self.tokens = Tokens(places.store)
        self.jobs = JobStarter(places, tethered=True)
        self._local = threading.local()
        self._first = self._local.memory = Memory(places, jobs=self.jobs)
        # Apart, so that reads never queue behind the disk. More threads would only contend for the interpreter.
        self._readers = ThreadPoolExecutor(2)
        self._writers = ThreadPoolExecutor(2)

    @property
    def memory(self) -> Memory:
        """This thread's own."""
        if not hasattr(self._local, "memory"):
            self._local.memory = self._first.for_another_thread()
        memory: Memory = self._local.memory
        return memory

    async def call(self, caller: Caller, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        threads = self._readers if operations.load(name).read_only else self._writers
        return await asyncio.wrap_future(
            threads.submit(lambda: operations.call_tool(self.memory, caller, name, arguments))
        )

    async def run(self, caller: Caller, operation: Operation[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Invoke an operation that is not a tool."""
        threads = self._readers if operation.read_only else self._writers
        return await asyncio.wrap_future(
            threads.submit(lambda: invoke(self.memory, caller, operation, *args, **kwargs))
        )
