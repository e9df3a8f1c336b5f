"""The two ends of a call."""

from collections.abc import Callable, Iterator
from itertools import chain
from queue import SimpleQueue
from typing import Self
from urllib.parse import unquote

import grpc
from google.protobuf.message import Message

from gradwire_core.addresses import Address
from gradwire_core.tensors import Layout, Tensors
from gradwire_core.wire.frames import M, no_tensors, pack, payload_bytes, unpack
from gradwire_core.wire.meter import Meter


class LinkError(ConnectionError):
    """The other end went away, or refused the call."""


class EndOfStreamError(LinkError):
    """The other end finished between two messages."""


class Incoming:
    """Typed messages from one participant."""

    def __init__(self, other: str, frames: Iterator[bytes], meter: Meter) -> None:
        self.other = other
        self._frames = frames
        self._meter = meter

    def receive(
        self, kind: type[M], expect: Callable[[M], Layout] = no_tensors
    ) -> tuple[M, Tensors]:
        try:
            first = next(self._frames, None)
            if first is None:
                raise EndOfStreamError(f"{self.other} ended the call")
            message, tensors = unpack(first, self._frames, kind, expect)
        except grpc.RpcError as error:
            reason = error.details() if isinstance(error, grpc.Call) else "it hung up"
            raise LinkError(f"the link to {self.other} broke: {reason}") from None
        if tensors:
            self._meter.count_received(self.other, payload_bytes(tensors))
        return message, tensors


class Served(Incoming):
    """A call that this participant answers, by yielding frames from a handler."""

    def __init__(
        self, other: str, frames: Iterator[bytes], meter: Meter, context: grpc.ServicerContext
    ) -> None:
        super().__init__(other, frames, meter)
        self._context = context
        self.origin = Address.parse(unquote(context.peer()).partition(":")[2])

    def end(self, code: grpc.StatusCode, details: str) -> None:
        """Set the status that the call will have when its handler returns."""
        self._context.set_code(code)
        self._context.set_details(details)

    def when_ended(self, callback: Callable[[], None]) -> None:
        if not self._context.add_callback(callback):
            callback()


class Call(Incoming):
    """A call that this participant made. Sending happens in the background."""

    def __init__(
        self,
        other: str,
        address: Address,
        meter: Meter,
        begin: "Callable[[Iterator[bytes]], grpc._CallIterator[bytes]]",
    ) -> None:
        self._outbox: SimpleQueue[Iterator[bytes] | None] = SimpleQueue()
        self._call = begin(chain.from_iterable(iter(self._outbox.get, None)))
        super().__init__(other, self._watched(address), meter)

    def send(self, message: Message, tensors: Tensors | None = None) -> None:
        """The tensors must not change until the other end has answered."""
        self._outbox.put(pack(message, tensors))

    def ending(self) -> tuple[grpc.StatusCode, str]:
        """Wait for the call to end."""
        return self._call.code(), self._call.details()

    def is_active(self) -> bool:
        return self._call.is_active()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._outbox.put(None)
        if error:
            self._call.cancel()
        else:
            # Waiting for the call's last frames counts them in the round that they belong to.
            self._call.code()

    def _watched(self, address: Address) -> Iterator[bytes]:
        first = next(self._call, None)
        self._meter.watch(self.other, address)  # by the first answer, the socket surely exists
        if first is not None:
            yield first
            yield from self._call
