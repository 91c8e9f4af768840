"""Work on several photos at once, so that decoding and encoding overlap with the model."""

import collections
import ctypes
import os
import platform
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

PIXELS_FOR_A_WORKER = 20_000_000
"""A larger photo takes the room of several workers, so memory goes with their number and not with the photos."""


def cores() -> int:
    return os.process_cpu_count() or 1


def default_workers() -> int:
    return min(cores(), 8)


def return_large_blocks() -> None:
    """For a command, as it sets the whole process: glibc would let each thread keep its largest photo's scratch."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, libc = -1, -3, ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 12_000_000)
        libc.mallopt(trim_threshold, 32_000_000)


def in_order[Item, Done](
    work: Callable[[Item], Done],
    items: Iterable[Item],
    workers: int | None = None,
    pixels: Callable[[Item], int] = lambda _: 0,
) -> Generator[tuple[Item, Future[Done]]]:
    """Each item with its future, in order. Only a few are taken ahead, and fewer if they have many `pixels`."""
    workers = workers or default_workers()
    ahead: collections.deque[tuple[Item, Future[Done]]] = collections.deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            while ahead and pixels(item) + sum(pixels(taken) for taken, _ in ahead) > workers * PIXELS_FOR_A_WORKER:
                yield ahead.popleft()
            ahead.append((item, pool.submit(work, item)))
            if len(ahead) > workers + 1:
                yield ahead.popleft()
        while ahead:
            yield ahead.popleft()
    finally:
        pool.shutdown(cancel_futures=True)
