"""The process that runs one background job: python -m gitmem.jobs JOB [--tethered]"""

import os
import signal
import sys
import threading

from gitmem.places import find_places
from gitmem.store import upkeep
from gitmem.store.store import Store


def _end_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes
    os.killpg(0, signal.SIGTERM)


def main(job: str, *flags: str) -> None:
    if "--tethered" in flags:
        threading.Thread(target=_end_with_parent, daemon=True).start()
    places = find_places(os.environ)
    if job == "upkeep":
        os.nice(5)
        upkeep.tidy(Store(places.store))


if __name__ == "__main__":
    main(*sys.argv[1:])
