"""Threads that take over a part of a larger job."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from majofast.support.cores import thread_count
from majofast.support.progress import hidden_progress

Item = TypeVar("Item")


def quiet_pool(threads: int | None) -> ThreadPoolExecutor:
    """Threads that leave it to their caller to show the progress."""
    return ThreadPoolExecutor(thread_count(threads), initializer=hidden_progress().__enter__)


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The `items`, none of which is None. A thread makes each while the one before is in use."""
    with quiet_pool(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
