"""Chores that repeat in the background."""

import threading
from collections.abc import Callable
from typing import Self

from labkin.service.logs import logger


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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _repeat(self, seconds: float, chore: Callable[[], object]) -> None:
        complaint = None
        while not self._stopping.wait(seconds):
            try:
                chore()
                complaint = None
            except Exception as error:
                if str(error) != complaint:  # an outage is logged once
                    logger.exception("A background chore failed.")
                complaint = str(error)
