"""Messages between the workers of one fit.

They travel over connections to each Dask worker's own port, so they have the cluster's security.
"""

from __future__ import annotations

import asyncio
import contextlib
import pickle
import queue
from collections.abc import Coroutine
from typing import Any, TypeVar

import numpy as np
from distributed.comm import CommClosedError, connect
from distributed.core import Status
from distributed.protocol import Serialized

from .._types import Array

T = TypeVar("T")


class Peers:
    """One worker's connections. The coroutines run on its event loop, and the rest off it."""

    def __init__(self, worker: Any, name: str, addresses: list[str]) -> None:
        self.rank, self.size = addresses.index(worker.address), len(addresses)
        self.is_broken = False
        self.messages = self.bytes = 0
        self._worker, self._name, self._addresses = worker, name, addresses
        self._loop = asyncio.get_running_loop()
        self._peers = [rank for rank in range(self.size) if rank != self.rank]
        self._inboxes: dict[int, queue.SimpleQueue[Array | None]] = {
            rank: queue.SimpleQueue() for rank in self._peers
        }
        self._outgoing: dict[int, Any] = {}
        self._incoming: list[Any] = []
        self._watchers: list[asyncio.Task[None]] = []
        # Messages must leave in order, though a large one takes several turns of the loop.
        self._sending = {rank: asyncio.Lock() for rank in self._peers}
        worker.handlers[name] = self._listen

    async def _listen(self, comm: Any, rank: int) -> Any:
        self._incoming.append(comm)
        comm.deserialize = False
        try:
            while not self.is_broken:
                (frame,) = (await comm.read())["payload"].frames
                self._inboxes[rank].put(np.frombuffer(frame, np.uint8))
        except CommClosedError:
            pass
        finally:
            self._inboxes[rank].put(None)
            comm.abort()
        return Status.dont_reply

    async def open(self) -> None:
        """Call it once every worker has made its `Peers`."""
        for rank in self._peers:
            comm = await connect(self._addresses[rank], **self._worker.connection_args)
            self._outgoing[rank] = comm
            await comm.write({"op": self._name, "rank": self.rank, "reply": False})
            self._watchers.append(asyncio.create_task(self._watch(rank)))

    async def _watch(self, rank: int) -> None:
        """Notice a peer that dies before it has connected back. Nothing is sent this way."""
        with contextlib.suppress(CommClosedError):
            await self._outgoing[rank].read()
        self._inboxes[rank].put(None)

    def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except OSError:
            self.is_broken = True
            raise

    def send(self, rank: int, payload: bytes) -> None:
        """This does not wait. If the message fails, the peer is gone and its inbox says so."""
        asyncio.run_coroutine_threadsafe(self._send_or_close(rank, payload), self._loop)
        self.messages += 1
        self.bytes += len(payload)

    def receive(self, rank: int) -> Array:
        if (payload := self._inboxes[rank].get()) is None:
            self.is_broken = True
            self._inboxes[rank].put(None)
            raise ConnectionError(f"the worker at {self._addresses[rank]} has left the fit")
        return payload

    def gather(self, value: Any) -> list[Any]:
        """Every worker's value, by rank."""
        payload = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        for rank in self._peers:
            self.send(rank, payload)
        return [
            value if rank == self.rank else pickle.loads(self.receive(rank).data)
            for rank in range(self.size)
        ]

    async def _send_or_close(self, rank: int, payload: bytes) -> None:
        try:
            async with self._sending[rank]:
                # As a frame of its own, it is neither copied nor compressed on the way.
                await self._outgoing[rank].write({"payload": Serialized({}, [payload])})
        except Exception:
            self.close()

    def close(self) -> None:
        """Wake this worker and its peers from any exchange. Call it on the event loop."""
        self._worker.handlers.pop(self._name, None)
        for comm in (*self._outgoing.values(), *self._incoming):
            with contextlib.suppress(OSError):
                comm.abort()
        for inbox in self._inboxes.values():
            inbox.put(None)
