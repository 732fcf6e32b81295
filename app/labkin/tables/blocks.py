"""Long passes over a table go a block at a time, and so never copy the whole of it."""

from collections.abc import Callable, Iterator

Progress = Callable[[float], None]  # hears the share that is done

LARGE = 1 << 20  # cells, for passes that pay much to start each block
_CACHED = 1 << 16  # in float64, so many cells and their temporaries stay in cache


def blocks(length: int, breadth: int, cells: int = _CACHED, least: int = 1) -> Iterator[slice]:
    """Cut `length` rows or columns of `breadth` cells each into runs of about `cells`."""
    step = max(least, cells // max(1, breadth))
    return (slice(start, start + step) for start in range(0, length, step))
