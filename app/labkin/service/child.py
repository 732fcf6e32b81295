"""Heavy work in a child process: it can be stopped, and it cannot stall or crash its parent."""

import gc
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar, cast

import psutil

from labkin.errors import LabkinError, TooLarge
from labkin.service import logs
from labkin.settings import Settings
from labkin.store.scratch import reporting_full_disk
from labkin.tables.blocks import Progress

T = TypeVar("T")

_context = multiprocessing.get_context("forkserver")
_WATCH_SECONDS = 0.05
_starting = threading.Lock()


class Died(LabkinError):
    """The child ended without a word."""


def preload(module: str) -> None:
    """Import `module` once, in the process that children fork from, so that they start at once."""
    _context.set_forkserver_preload([module])
    forkserver.ensure_running()


def run_in_child(
    work: Callable[[Progress], T], settings: Settings, watch: Progress = lambda _: None
) -> T:
    """Return `work(progress)`. `watch` hears the progress often, and may raise to stop it."""
    receiver, sender = _context.Pipe(duplex=False)
    child = _context.Process(target=_main, args=(work, settings, sender), daemon=True)
    try:
        with _starting, sender:  # starting one child reaps the others: threads must not race at it
            child.start()
        progress, inherited = 0.0, _private_bytes(child.pid)
        while True:
            message: Any = receiver.recv() if receiver.poll(_WATCH_SECONDS) else (None, progress)
            kind, value = message
            if kind == "result":
                return cast(T, value)
            if kind == "error":
                raise value
            watch(progress := value)
            if _private_bytes(child.pid) - inherited > settings.memory_budget:
                raise TooLarge(settings.past("memory_budget", "The work ran out of memory"))
    except (EOFError, OSError):
        raise Died("Its process died, perhaps because the machine ran out of memory.") from None
    finally:
        with _starting:
            if child.pid:
                child.kill()
        receiver.close()


def _private_bytes(pid: int | None) -> int:
    """Resident memory, less the mapped files that the system can drop."""
    with suppress(psutil.NoSuchProcess):
        memory = psutil.Process(pid).memory_info()
        return int(memory.rss - getattr(memory, "shared", 0))
    return 0


def _main(work: Callable[[Progress], Any], settings: Settings, parent: Connection) -> None:
    gc.freeze()  # a collection would copy every page inherited from the fork server
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    logs.configure(settings)
    with suppress(OSError):  # when Linux runs out of memory, it ends this rather than the server
        Path("/proc/self/oom_score_adj").write_text("1000")
    try:
        with reporting_full_disk():
            parent.send(("result", work(_reporter(parent))))
    except LabkinError as error:
        parent.send(("error", error))
    except MemoryError:
        parent.send(("error", TooLarge("The work ran out of memory: the machine has too little.")))
    except Exception as error:
        logs.logger.exception("Work in a child process failed unexpectedly.")
        parent.send(("error", LabkinError(f"labkin failed: {type(error).__name__}: {error}")))


def _reporter(parent: Connection) -> Progress:
    """A fit reports every step, and each message would wake the parent."""
    due = 0.0

    def report(progress: float) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + _WATCH_SECONDS
            parent.send(("progress", progress))

    return report


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)
