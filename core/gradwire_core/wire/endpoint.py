"""One participant's place on one plane: what it serves, whom it calls, and its meter."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import grpc
from google.protobuf.descriptor import ServiceDescriptor

from gradwire_core.addresses import ANY_LOOPBACK_PORT, EVERYWHERE, Address, cannot_listen
from gradwire_core.errors import InputError
from gradwire_core.wire import options
from gradwire_core.wire.credentials import DOMAIN, Credentials
from gradwire_core.wire.frames import MalformedError
from gradwire_core.wire.meter import Meter
from gradwire_core.wire.streams import Call, EndOfStreamError, LinkError, Served

Handler = Callable[[Served], Iterator[bytes]]
Admit = Callable[[grpc.ServicerContext], str]

log = logging.getLogger(__name__)


class Endpoint:
    def __init__(
        self, credentials: Credentials, bind: Address = ANY_LOOPBACK_PORT, heartbeat: bool = False
    ) -> None:
        self.address: Address | None = None  # once it listens
        self.addresses: dict[str, Address] = {}  # of the others, by name
        self.meter = Meter()
        self._credentials, self._bind = credentials, bind.or_at(EVERYWHERE)
        self._options = options.HEARTBEAT if heartbeat else {}
        self._channels: dict[str, grpc.Channel] = {}
        self._resources = ExitStack()
        self._resources.callback(self.meter.close)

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
        # Every open call holds a thread. They are only made when needed, so the bound is loose.
        threads = ThreadPoolExecutor(max_workers=2 * len(callers) + 8)
        server = grpc.server(
            threads,
            [grpc.method_handlers_generic_handler(service.full_name, methods)],
            options=list((options.SERVER | self._options).items()),
        )
        self.address = self._bind._replace(port=self._open_port(server))
        server.start()
        self._resources.callback(threads.shutdown, wait=False)
        self._resources.callback(lambda: server.stop(grace=0.5).wait())

    def call(self, other: str, service: ServiceDescriptor, method: str) -> Call:
        if other not in self._channels:
            self._channels[other] = self._resources.enter_context(self._dial(other))
        begin: grpc.StreamStreamMultiCallable[bytes, bytes] = self._channels[other].stream_stream(
            f"/{service.full_name}/{method}"
        )
        metadata = self._credentials.metadata()
        return Call(other, self.addresses[other], self.meter, partial(begin, metadata=metadata))

    def close(self) -> None:
        self._resources.close()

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
        call = Served(admit(context), frames, self.meter, context)
        self.meter.watch(call.other, call.origin)
        try:
            yield from handler(call)
        except EndOfStreamError:
            pass
        except LinkError as error:
            log.info("%s", error)
        except MalformedError as error:
            log.info("refused a message from %s: %s", call.other, error)
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
