"""Chores that repeat in the background."""

import logging
import threading
from collections.abc import Callable

from labkin.errors import LabkinError

logger = logging.getLogger("labkin")


class Loops:
    """Each chore has its own thread, so that a slow one delays no other."""

    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def every(self, seconds: float, chore: Callable[[], object]) -> None:
        thread = threading.Thread(target=self._repeat, args=(seconds, chore), daemon=True)
        self._threads.append(thread)
        thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(timeout=2)  # a chore cut short is as safe as one that is killed

    def _repeat(self, seconds: float, chore: Callable[[], object]) -> None:
        complaint = None
        while not self._stopping.wait(seconds):
            try:
                chore()
                complaint = None
            except Exception as error:
                if str(error) != complaint:  # an outage is logged once
                    trace = not isinstance(error, LabkinError)
                    logger.error("A background chore failed: %s", error, exc_info=trace)
                complaint = str(error)
