"""A task beside the application, under asyncio or trio."""

import asyncio
import importlib
from collections.abc import Awaitable, Callable

import anyio


class Task:
    """Starts `work`, which must raise nothing.

    A task group must be entered before it is known to be needed, and that takes longer than
    coding a short body.
    """

    def __init__(self, work: Callable[[], Awaitable[None]]) -> None:
        self._scope, self._ended = anyio.CancelScope(), anyio.Event()
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            importlib.import_module("trio").lowlevel.spawn_system_task(self._run, work)
        else:
            self._task = loop.create_task(self._run(work))

    async def _run(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            with self._scope:
                await work()
        finally:
            self._ended.set()

    def cancel(self) -> None:
        self._scope.cancel()

    async def wait(self) -> None:
        await self._ended.wait()
