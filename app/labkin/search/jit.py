"""Compiles the kernels, once for each version of their sources and each processor."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.registry import cpu_target
from xxhash import xxh3_64_hexdigest

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be regrouped, which lets them vectorise; every bound has slack for that.
_REGROUP = {"reassoc", "contract", "nsz"}
_pending: list[tuple[Any, tuple[Any, ...]]] = []
_lock = threading.Lock()


def array(dtype: Any, ndim: int = 1) -> Any:
    """A read-only array type. Writable arrays match it too, so one signature serves both."""
    return numba.types.Array(dtype, ndim, "C", readonly=True)


def kernel(*signatures: tuple[Any, ...]) -> Callable[[Function], Function]:
    """Make a function a kernel for these argument types; `warm` compiles it."""

    def register(function: Function) -> Function:
        compiled = numba.njit(function, nogil=True, error_model="numpy", fastmath=_REGROUP)
        _pending.append((compiled, signatures))
        return cast(Function, compiled)

    return register


def inner(function: Function) -> Function:
    """Make a function callable from kernels."""
    return _inner(function, _REGROUP)


def _inner(function: Function, fastmath: set[str]) -> Function:
    hidden = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(function, error_model="numpy", fastmath=fastmath, **hidden))


# A subtraction that is never regrouped: centring must come before anything else.
difference: Callable[[float, float], float] = _inner(lambda value, center: value - center, set())


def warm() -> None:
    """Compile or load every kernel."""
    if not _pending:
        return
    with _lock:
        folder = _cache_folder()
        while _pending:
            compiled, signatures = _pending[0]
            if folder:
                _cache_in(folder, compiled)
            for signature in signatures:
                with suppress(OSError):  # a full disk costs the cache, not the compiled kernel
                    compiled.compile(signature)
            compiled.disable_compile()
            del _pending[0]


def _cache_folder() -> Path | None:
    """Named after all sources and the processor.

    Numba's own cache misses an edit to a callee, and where two processors compile into one folder
    at once, it can file one's code under the other's name.
    """
    processor = repr(cpu_target.target_context.codegen().magic_tuple()).encode()
    identity = processor + b"".join(path.read_bytes() for path in _sources())
    try:
        root = numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        folder = Path(root) / "labkin" / f"kernels-{xxh3_64_hexdigest(identity)}"
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder if os.access(folder, os.W_OK) else None


def _sources() -> list[Path]:
    modules = "jit distances simd picking rescoring frame boxes head rows columns powers"
    return [Path(__file__).with_name(f"{name}.py") for name in modules.split()]


def _cache_in(folder: Path, compiled: Any) -> None:
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        compiled.enable_caching()
    finally:
        numba.config.CACHE_DIR = usual
