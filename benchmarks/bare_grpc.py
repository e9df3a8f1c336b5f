"""The least that gRPC can cost: one open stream of plain bytes to another process."""

import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection
from queue import SimpleQueue

import grpc

from gradwire_core import linux

Handler = Callable[[Iterator[bytes], grpc.ServicerContext], Iterator[bytes]]


@contextmanager
def stream_to(handler: Handler) -> Iterator[tuple[Callable[[bytes], None], Iterator[bytes]]]:
    """A function that sends, and the handler's answers."""
    outbox: SimpleQueue[bytes | None] = SimpleQueue()
    with (
        server_process(_serve, handler) as address,
        grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        answers = channel.stream_stream("/Bare/Call")(iter(outbox.get, None))
        yield outbox.put, answers
        outbox.put(None)
        answers.code()


@contextmanager
def server_process(serve: Callable[..., None], *arguments: object) -> Iterator[str]:
    """`serve` sends its address through the pipe, and then waits on it."""
    near, far = multiprocessing.Pipe()
    child = multiprocessing.get_context("spawn").Process(target=serve, args=[far, *arguments])
    child.start()
    try:
        yield near.recv()
    finally:
        child.kill()


def milliseconds(task: Callable[[], None], seconds: float = 1.5) -> float:
    """The mean of the middle half, which is fair to a task whose time has two modes."""
    times, end = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        task()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.fmean(sorted(times)[len(times) // 4 : -len(times) // 4])


def _serve(parent: Connection, handler: Handler) -> None:
    linux.keep_freed_memory()
    methods = {"Call": grpc.stream_stream_rpc_method_handler(handler)}
    service = grpc.method_handlers_generic_handler("Bare", methods)
    server = grpc.server(ThreadPoolExecutor(1), [service])
    parent.send(f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
    server.start()
    parent.recv()
