"""A cached property whose lock belongs to one object."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class cached(Generic[T]):
    """As `functools.cached_property`, but computed once however many threads ask.

    That one shares a lock among all instances before Python 3.12, so one slow dataset would stall
    every other, and has no lock from then on, so each waiting request would repeat the work.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self._name = compute, compute.__name__
        self._lock_name = f"{self._name} lock"

    def __get__(self, instance: object, _: type | None = None) -> T:
        if instance is None:
            raise AttributeError(self._name)
        own = vars(instance)
        with own.setdefault(self._lock_name, threading.Lock()):
            try:
                if self._name not in own:
                    own[self._name] = self._compute(instance)
            finally:
                own.pop(self._lock_name, None)  # or the object could not be pickled
        value: T = own[self._name]
        return value
