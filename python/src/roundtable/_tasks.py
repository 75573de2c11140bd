"""Cleaning up that holds when a loop is left or a task is cancelled."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import aclosing
from typing import Any, TypeVar

Item = TypeVar("Item")


async def relay(
    source: AsyncGenerator[Item, None], abort: tuple[asyncio.Event, Callable[[], Exception]] | None = None
) -> AsyncGenerator[Item, None]:
    """Yields what `source` does, in step with it. Once the event is set, ends it and raises the error.

    As `asyncio.run` returns it lets tasks finish cleaning up, but cuts short a generator that was dropped
    by `break`. So the source runs in a task.
    """
    stop, error = abort or (asyncio.Event(), Exception)
    if stop.is_set():
        raise error()
    handed: asyncio.Queue[list[Item]] = asyncio.Queue()

    async def pump() -> None:
        async with aclosing(source):
            async for item in source:
                handed.put_nowait([item])
                await handed.join()

    task = asyncio.create_task(pump())
    task.add_done_callback(lambda _: handed.put_nowait([]))
    stopping = asyncio.create_task(stop.wait())
    stopping.add_done_callback(lambda _: task.cancel())
    try:
        while (items := await handed.get()) and not stop.is_set():
            yield items[0]
            handed.task_done()
    finally:
        stopping.cancel()
        # More than once, since a library may swallow a cancellation that meets a timeout of its own.
        while task.cancel():
            await asyncio.wait([task], timeout=1)
    if task.cancelled() and stop.is_set():
        raise error()
    task.result()


async def despite_cancelling(work: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Sees `work` through, and only then lets a cancellation pass. It must be safe to begin again."""
    cancelled = None
    task = asyncio.create_task(work())
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
        if task.cancelled():
            task = asyncio.create_task(work())
    task.result()
    if cancelled:
        raise cancelled
