"""A worker process: it runs jobs, and does the chores that keep the store in order."""

import os
import signal
import sys
import threading
from functools import partial

from labkin.errors import LabkinError
from labkin.service import child, logs
from labkin.service.loops import Loops
from labkin.service.memory import Memory
from labkin.settings import Settings
from labkin.store import Store
from labkin_workers.attempts import run_job
from labkin_workers.chores import Chores
from labkin_workers.orders import TASKS

_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def main(*, attached: bool) -> None:
    """Work until told to stop or, if `attached` to a server, until the standard input closes."""
    settings, stopping = Settings(), threading.Event()
    logs.configure(settings)
    os.nice(10)  # queries come first
    for name in _THREAD_SETTINGS:
        os.environ.setdefault(name, str(settings.fit_threads))
    child.preload(TASKS)
    if attached:
        threading.Thread(target=_stop_at_end_of_input, args=(stopping,), daemon=True).start()
    try:
        store = Store(settings)
    except LabkinError as error:
        sys.exit(1 if attached else error.detail)  # the server reports the same cause
    with store:
        _work(store, stopping)


def _work(store: Store, stopping: threading.Event) -> None:
    handle = partial(run_job, store, Memory(store.settings), stopping)
    consumer = store.queue.consumer(handle, store.settings.worker_threads)
    consumer.start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    logs.logger.info("A worker has started.", extra={"fields": {"pid": os.getpid()}})
    with Loops() as loops:
        Chores(store).schedule(loops)
        while not stopping.wait(1):
            consumer.check_worker_health()
        consumer.stop(graceful=True)  # running jobs hear `stopping`, and go back to the queue


def _stop_at_end_of_input(stopping: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)
    stopping.set()
