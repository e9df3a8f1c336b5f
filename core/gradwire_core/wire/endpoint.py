"""One participant's place on one plane: what it serves, whom it calls, and its meter."""

import logging
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TypeVar

import grpc
from google.protobuf.descriptor import ServiceDescriptor

from gradwire_core import linux
from gradwire_core.addresses import ANY_LOOPBACK_PORT, EVERYWHERE, Address, cannot_listen
from gradwire_core.errors import InputError
from gradwire_core.wire import options
from gradwire_core.wire.credentials import DOMAIN, Credentials
from gradwire_core.wire.frames import MalformedError
from gradwire_core.wire.inbox import Inbox
from gradwire_core.wire.streams import (
    GREET,
    Call,
    EndOfStreamError,
    Line,
    LinkError,
    Served,
    Stream,
)
from gradwire_core.wire.watchdog import keep_watch

Handler = Callable[[Served], Iterator[bytes]]
Admit = Callable[[grpc.ServicerContext], str]

T = TypeVar("T")

MAX_CALLS = 4096  # each holds a thread, which is only made when needed
FIRST_RETRY_SECONDS = 0.05

log = logging.getLogger(__name__)


class Endpoint:
    def __init__(
        self,
        credentials: Credentials,
        bind: Address = ANY_LOOPBACK_PORT,
        timeout: float | None = None,
        line: Line | None = None,
    ) -> None:
        """`timeout`: the seconds of silence after which the other end of a call counts as lost."""
        self.address: Address | None = None  # once it listens
        self.addresses: dict[str, Address] = {}  # of the others, by name
        self.line = line or Line()
        self.meter = self.line.meter
        self.inbox = Inbox()
        self.on_unreachable: Callable[[str], None] = lambda _: None
        self._credentials, self._bind = credentials, bind.or_at(EVERYWHERE)
        self._timeout = timeout or 0
        self._options = options.heartbeat(timeout) if timeout else {}
        self._lock = threading.Lock()
        self._channels: dict[str, tuple[Address, grpc.Channel]] = {}
        self._streams: set[Stream] = set()
        self._resources = ExitStack()
        self._resources.callback(self.meter.close)
        if timeout and linux.AVAILABLE:
            watch = (self.meter, self._in_calls, timeout, ended := threading.Event())
            threading.Thread(target=keep_watch, args=watch, daemon=True).start()
            self._resources.callback(ended.set)

    def listen(
        self,
        service: ServiceDescriptor,
        handlers: Mapping[str, Handler],
        callers: Collection[str],
        admit: Admit | None = None,
    ) -> None:
        admit = admit or partial(self._credentials.admit, callers=frozenset(callers))
        methods: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
            method.name: grpc.stream_stream_rpc_method_handler(
                partial(self._serve, handlers[method.name], admit)
            )
            for method in service.methods
        }
        threads = ThreadPoolExecutor(MAX_CALLS)
        server = grpc.server(
            threads,
            [grpc.method_handlers_generic_handler(service.full_name, methods)],
            options=list((options.SERVER | self._options).items()),
        )
        self.address = self._bind._replace(port=self._open_port(server))
        server.start()
        self._resources.callback(threads.shutdown, wait=False)
        self._resources.callback(lambda: server.stop(grace=0.5).wait())

    @contextmanager
    def call(self, other: str, service: ServiceDescriptor, method: str) -> Iterator[Call]:
        with self._lock:
            if not self.inbox.expects(other) or other not in self.addresses:
                raise LinkError(f"{other} is out of this round")
            begin: grpc.StreamStreamMultiCallable[bytes, bytes]
            begin = self._channel_to(other).stream_stream(f"/{service.full_name}/{method}")
            call = Call(
                other, self.addresses[other], self.line, begin, self._credentials.metadata()
            )
            self._streams.add(call)
        try:
            with call:
                yield call
        except MalformedError as error:
            raise LinkError(f"{other} sent a bad answer: {error}") from None
        finally:
            self._streams.discard(call)

    def persist(self, other: str, transfer: Callable[[], T]) -> T:
        """Try a transfer again until it works, `other` is given up, or the timeout has passed."""
        serial, pause, waited = self.inbox.serial, FIRST_RETRY_SECONDS, 0.0
        while True:
            try:
                return transfer()
            except LinkError as error:
                if not self.inbox.pause(pause, other) or self.inbox.serial != serial:
                    raise
                log.info("%s", error)
                waited, pause = waited + pause, min(2 * pause, 1)
                if waited > self._timeout:
                    self.inbox.give_up([other])
                    self.on_unreachable(other)
                    raise

    def give_up(self, others: Collection[str] | None = None) -> None:
        """For the rest of this round, neither wait for them nor talk to them. None is everyone."""
        with self._lock:
            self.inbox.close() if others is None else self.inbox.give_up(others)
            for stream in list(self._streams):
                if others is None or stream.other in others:
                    stream.cancel()

    def close(self) -> None:
        with self._lock:
            self.inbox.close()
            for _, channel in self._channels.values():
                channel.close()
        self._resources.close()

    def _in_calls(self) -> set[str]:
        return {stream.other for stream in list(self._streams)}

    def _channel_to(self, other: str) -> grpc.Channel:
        address, channel = self._channels.get(other, (None, None))
        if channel and address == self.addresses[other]:
            return channel
        if channel:  # it has come back elsewhere
            channel.close()
        self._channels[other] = self.addresses[other], self._dial(other)
        return self._channels[other][1]

    def _open_port(self, server: grpc.Server) -> int:
        try:
            if self._credentials.certificate:
                return server.add_secure_port(str(self._bind), self._credentials.for_server())
            assert self._bind.is_loopback, "beyond loopback, only TLS"
            return server.add_insecure_port(str(self._bind))
        except RuntimeError:
            raise InputError(cannot_listen(self._bind)) from None

    def _dial(self, other: str) -> grpc.Channel:
        target, settings = f"dns:///{self.addresses[other]}", options.CHANNEL | self._options
        if not self._credentials.authority:
            assert self.addresses[other].is_loopback, "beyond loopback, only TLS"
            return grpc.insecure_channel(target, list(settings.items()))
        expected = ("grpc.ssl_target_name_override", other + DOMAIN)
        return grpc.secure_channel(
            target, self._credentials.for_channel(), [*settings.items(), expected]
        )

    def _serve(
        self, handler: Handler, admit: Admit, frames: Iterator[bytes], context: grpc.ServicerContext
    ) -> Iterator[bytes]:
        call = Served(admit(context), frames, self.line, context)
        self._streams.add(call)
        self.meter.watch(call.other, call.origin)
        if GREET in context.invocation_metadata():
            context.send_initial_metadata(())
        try:
            yield from handler(call)
        except EndOfStreamError:
            pass
        except LinkError as error:
            log.info("%s", error)
        except MalformedError as error:
            log.info("refused a message from %s: %s", call.other, error)
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        finally:
            self._streams.discard(call)
