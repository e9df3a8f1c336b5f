"""The two ends of a call."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from queue import SimpleQueue
from typing import Self
from urllib.parse import unquote

import grpc
from google.protobuf.message import Message

from gradwire_core.addresses import Address
from gradwire_core.tensors import Layout, Tensors
from gradwire_core.wire.frames import CHUNK_BYTES, M, no_tensors, pack, payload_bytes, unpack
from gradwire_core.wire.meter import Meter
from gradwire_core.wire.shaping import Shaper

GREET = ("gradwire-greet", "1")  # asks for the answer's headers at once


class LinkError(ConnectionError):
    """The other end went away, or refused the call."""


class EndOfStreamError(LinkError):
    """The other end finished between two messages."""


@dataclass
class Line:
    """What all of an endpoint's messages pass through."""

    meter: Meter = field(default_factory=Meter)
    shaper: Shaper | None = None
    halfway: Callable[[], None] | None = None  # if set, it takes a transfer's second half's place


class Stream(ABC):
    """Typed messages to and from one participant."""

    def __init__(self, other: str, frames: Iterator[bytes], line: Line) -> None:
        self.other = other
        self.ended = threading.Event()
        self._frames, self._line = frames, line

    def receive(
        self, kind: type[M], expect: Callable[[M], Layout] = no_tensors
    ) -> tuple[M, Tensors]:
        shaper, arriving = self._line.shaper, self._frames
        shaped = shaper and closing(shaper.receive(self.other, arriving, self.ended))
        try:
            with shaped or nullcontext(arriving) as frames:
                first = next(frames, None)
                if first is None:
                    raise EndOfStreamError(f"{self.other} ended the call")
                message, tensors = unpack(first, frames, kind, expect)
        except grpc.RpcError as error:
            reason = error.details() if isinstance(error, grpc.Call) else "it hung up"
            raise LinkError(f"the link to {self.other} broke: {reason}") from None
        if tensors:
            self._line.meter.count_received(self.other, payload_bytes(tensors))
        return message, tensors

    def frames_of(self, message: Message, tensors: Tensors | None = None) -> Iterator[bytes]:
        """They are cut as they are asked for, so the tensors must not change until the last one."""
        shaper, size = self._line.shaper, payload_bytes(tensors or {})
        chunk_bytes = shaper.chunk_bytes(self.other) if shaper else CHUNK_BYTES
        if halfway := size > 1 and self._line.halfway:
            chunk_bytes = min(chunk_bytes, size // 2)
        frames = pack(message, tensors, chunk_bytes)
        if shaper:
            frames = shaper.send(self.other, frames, self.ended)
        if halfway:
            return _then(islice(frames, size // 2 // chunk_bytes), halfway)
        if tensors:
            return _then(frames, lambda: self._line.meter.count_sent(self.other, size))
        return frames

    @abstractmethod
    def cancel(self) -> None: ...


def _then(frames: Iterator[bytes], action: Callable[[], None]) -> Iterator[bytes]:
    yield from frames
    action()


def _on_first(frames: Iterator[bytes], action: Callable[[], None]) -> Iterator[bytes]:
    for first in islice(frames, 1):
        action()
        yield first
    yield from frames


class Served(Stream):
    """A call that this participant answers, by yielding frames from a handler."""

    def __init__(
        self, other: str, frames: Iterator[bytes], line: Line, context: grpc.ServicerContext
    ) -> None:
        super().__init__(other, frames, line)
        self._context = context
        self.origin = Address.parse(unquote(context.peer()).partition(":")[2])
        self.when_ended(self.ended.set)

    def end(self, code: grpc.StatusCode, details: str) -> None:
        """Set the status that the call will have when its handler returns."""
        self._context.set_code(code)
        self._context.set_details(details)

    def cancel(self) -> None:
        self._context.cancel()

    def when_ended(self, callback: Callable[[], None]) -> None:
        if not self._context.add_callback(callback):
            callback()


class Call(Stream):
    """A call that this participant made. Sending happens in the background."""

    def __init__(
        self,
        other: str,
        address: Address,
        line: Line,
        begin: "Callable[..., grpc._CallIterator[bytes]]",
        metadata: tuple[tuple[str, str], ...],
    ) -> None:
        self._outbox: SimpleQueue[Iterator[bytes] | None] = SimpleQueue()
        requests: Iterator[bytes] = chain.from_iterable(iter(self._outbox.get, None))
        watch = partial(line.meter.watch, other, address)

        def watch_once_greeted() -> None:
            """Or a socket that broke in its first transfer would be gone before it was seen."""
            self._call.initial_metadata()
            watch()

        if line.meter.is_unwatched(address):
            requests, metadata = _on_first(requests, watch_once_greeted), (*metadata, GREET)
        self._call = begin(requests, metadata=metadata)
        # gRPC may yet find the old connection broken, and make another.
        super().__init__(other, _on_first(self._call, watch), line)

    def send(self, message: Message, tensors: Tensors | None = None) -> None:
        """The tensors must not change until the other end has answered."""
        self._outbox.put(self.frames_of(message, tensors))

    def ending(self) -> tuple[grpc.StatusCode, str]:
        """Wait for the call to end."""
        return self._call.code(), self._call.details()

    def is_active(self) -> bool:
        return self._call.is_active()

    def cancel(self) -> None:
        self._call.cancel()
        self.ended.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._outbox.put(None)
        if not error:
            # Waiting for the call's last frames counts them in the round that they belong to.
            self._call.code()
        self.cancel()
