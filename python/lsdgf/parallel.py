"""Work on many frames with all cores.

Threads, not processes: decoding and the cues release the GIL, and a killed run leaves no worker.
"""

import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor

from lsdgf import ranks


def workers_within_memory(bytes_each: int, limit: int | None = None) -> int:
    """One a core, unless that many frames at once would take over half the memory, or `limit`."""
    half = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    half //= ranks.current().on_machine
    return max(1, min(os.process_cpu_count() or 1, min(half, limit or half) // max(bytes_each, 1)))


def in_threads[T, R](
    function: Callable[[T], R], items: Iterable[T], workers: int | None = None
) -> Generator[R]:
    """`map`, in order, with few results held at a time. Closing it awaits running calls."""
    workers = workers or workers_within_memory(0)
    pool = ThreadPoolExecutor(workers)
    try:
        yield from pool.map(function, items, buffersize=4 * workers)
    finally:
        pool.shutdown(cancel_futures=True)
