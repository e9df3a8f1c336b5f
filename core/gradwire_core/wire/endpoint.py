"""One participant's place on one plane: what it serves, whom it calls, and its meter."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from urllib.parse import unquote

import grpc
from google.protobuf.descriptor import ServiceDescriptor

from gradwire_core.wire import options
from gradwire_core.wire.credentials import Credentials
from gradwire_core.wire.frames import MalformedError
from gradwire_core.wire.meter import Meter
from gradwire_core.wire.streams import Call, EndOfStreamError, LinkError, Served

LOOPBACK = "127.0.0.1"

Handler = Callable[[Served], Iterator[bytes]]

log = logging.getLogger(__name__)


class Endpoint:
    def __init__(self, credentials: Credentials) -> None:
        self.address = ""
        self.addresses: dict[str, str] = {}  # of the others, by name
        self.meter = Meter()
        self._credentials = credentials
        self._channels: dict[str, grpc.Channel] = {}
        self._resources = ExitStack()
        self._resources.callback(self.meter.close)

    def listen(
        self,
        service: ServiceDescriptor,
        handlers: Mapping[str, Handler],
        callers: Collection[str],
        *,
        heartbeat: bool = False,
    ) -> None:
        methods: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
            method.name: grpc.stream_stream_rpc_method_handler(
                partial(self._serve, handlers[method.name], frozenset(callers))
            )
            for method in service.methods
        }
        # Every open call holds a thread. They are only made when needed, so the bound is loose.
        threads = ThreadPoolExecutor(max_workers=2 * len(callers) + 8)
        settings = options.SERVER | (options.HEARTBEAT if heartbeat else {})
        server = grpc.server(
            threads,
            [grpc.method_handlers_generic_handler(service.full_name, methods)],
            options=list(settings.items()),
        )
        self.address = f"{LOOPBACK}:{server.add_insecure_port(f'{LOOPBACK}:0')}"
        server.start()
        self._resources.callback(threads.shutdown, wait=False)
        self._resources.callback(lambda: server.stop(grace=None).wait())

    def call(self, other: str, service: ServiceDescriptor, method: str) -> Call:
        address = self.addresses[other]
        if other not in self._channels:
            channel = grpc.insecure_channel(address, list(options.CHANNEL.items()))
            self._channels[other] = self._resources.enter_context(channel)
        begin: grpc.StreamStreamMultiCallable[bytes, bytes] = self._channels[other].stream_stream(
            f"/{service.full_name}/{method}"
        )
        return Call(
            other, address, self.meter, partial(begin, metadata=self._credentials.metadata())
        )

    def close(self) -> None:
        self._resources.close()

    def _serve(
        self,
        handler: Handler,
        callers: Collection[str],
        frames: Iterator[bytes],
        context: grpc.ServicerContext,
    ) -> Iterator[bytes]:
        caller = self._credentials.admit(context, callers)
        self.meter.watch(caller, unquote(context.peer()).partition(":")[2])
        try:
            yield from handler(Served(caller, frames, self.meter, context))
        except EndOfStreamError:
            pass
        except LinkError as error:
            log.info("%s", error)
        except MalformedError as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
