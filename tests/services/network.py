"""An HTTP receiver and a TCP proxy that can misbehave, on a thread of their own."""

import asyncio
import contextlib
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable

Handler = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]

COMMIT_ANSWER = b"C\0\0\0\x0bCOMMIT\0"
UNAVAILABLE = b"HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\n\r\n"

_loop = asyncio.new_event_loop()
threading.Thread(target=_loop.run_forever, daemon=True).start()


def _serve(handler: Handler) -> int:
    async def guarded(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError, asyncio.IncompleteReadError):
            await handler(reader, writer)
        writer.close()

    starting = asyncio.start_server(guarded, "127.0.0.1", 0, backlog=1024)
    port: int = (
        asyncio.run_coroutine_threadsafe(starting, _loop).result().sockets[0].getsockname()[1]
    )
    return port


async def _read_body(reader: asyncio.StreamReader) -> bytes:
    head = await reader.readuntil(b"\r\n\r\n")
    length = head.partition(b"Content-Length: ")[2].partition(b"\r")[0]
    return await reader.readexactly(int(length or 0))


class Receiver:
    """Answers each request after `delay` seconds, and keeps its body and time.

    A request whose body `is_unavailable_for` gets a 503, and is not kept.
    """

    def __init__(self, delay: float = 0, answer: bytes = b"") -> None:
        self.delay = delay
        self.is_unavailable_for: Callable[[bytes], bool] = lambda _: False
        self.answer = answer
        self.bodies: list[tuple[float, bytes]] = []
        self.port = _serve(self._handle)
        self.url = f"http://127.0.0.1:{self.port}/"

    async def _handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while True:
            body = await _read_body(reader)
            if self.delay:
                await asyncio.sleep(self.delay)
            if self.is_unavailable_for(body):
                writer.write(UNAVAILABLE)
                continue
            self.bodies.append((time.monotonic(), body))
            writer.write(
                b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(self.answer), self.answer)
            )


class LimitedService:
    """Works on `capacity` requests at a time, for `delay` seconds each.

    Further requests get a 429, or with `queues` wait for their turn.
    """

    def __init__(self, capacity: int, delay: float, queues: bool = False) -> None:
        self.capacity = capacity
        self.accepted = 0
        self.refused = 0
        self.connections = 0
        self._delay = delay
        self._queues = queues
        self._busy = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self.url = f"http://127.0.0.1:{_serve(self._handle)}/"

    async def _handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.connections += 1
        while True:
            await _read_body(reader)
            if self._busy < self.capacity:
                self._busy += 1
            elif self._queues:
                self._waiting.append(_loop.create_future())
                await self._waiting[-1]
            else:
                self.refused += 1
                writer.write(b"HTTP/1.1 429 Too Many Requests\r\nContent-Length: 0\r\n\r\n")
                continue
            await asyncio.sleep(self._delay)
            self._busy -= 1
            while self._waiting and self._busy < self.capacity:
                self._busy += 1
                self._waiting.popleft().set_result(None)
            self.accepted += 1
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


class Proxy:
    def __init__(
        self, target_port: int, commit_answer: bytes = COMMIT_ANSWER, asked_by: bytes = b""
    ) -> None:
        """An answer counts only if it is the first after `asked_by` on its connection."""
        self._asked_by = asked_by
        self._commit_answer = commit_answer
        self._target_port = target_port
        self._writers: set[asyncio.StreamWriter] = set()
        self._hung_until = 0.0
        self._commits_to_lose = 0
        self.lost_commits = 0
        self.port = _serve(self._handle)

    def cut(self) -> None:
        _loop.call_soon_threadsafe(lambda: [writer.transport.abort() for writer in self._writers])

    def hang(self, seconds: float) -> None:
        """What is sent meanwhile arrives afterwards."""
        self._hung_until = time.monotonic() + seconds

    def lose_commit_answers(self, count: int) -> None:
        """Ends the connections on which the server is about to confirm its next commits."""
        self._commits_to_lose = count

    async def _handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target_port)
        self._writers |= {writer, far_writer}
        asked = asyncio.Event()
        await asyncio.gather(
            self._pipe(reader, far_writer, asked), self._pipe(far_reader, writer, asked)
        )
        self._writers -= {writer, far_writer}

    async def _pipe(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, asked: asyncio.Event
    ) -> None:
        with contextlib.suppress(OSError):
            while data := await reader.read(65536):
                while (left := self._hung_until - time.monotonic()) > 0:
                    await asyncio.sleep(left)
                if self._asked_by in data:
                    asked.set()
                if asked.is_set() and self._commit_answer in data:
                    asked.clear()
                    if self._commits_to_lose > 0:
                        self._commits_to_lose -= 1
                        self.lost_commits += 1
                        break
                writer.write(data)
                await writer.drain()
        writer.close()
