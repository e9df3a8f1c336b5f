"""gRPC's settings, where its defaults would bite."""

from gradwire_core import linux
from gradwire_core.wire.frames import CHUNK_BYTES

_NEVER = 2**31 - 1

_BOTH = {
    "grpc.max_receive_message_length": 2 * CHUNK_BYTES,  # a chunk and its header
    # A fixed window in place of probing: no ramp-up, and an idle link is truly silent.
    "grpc.http2.bdp_probe": 0,
    "grpc.http2.lookahead_bytes": 8 * CHUNK_BYTES,  # less stalls a batch; more bloats waiting nodes
    "grpc.http2.max_frame_size": 2 * CHUNK_BYTES,
    "grpc.enable_channelz": 0,
}

CHANNEL = _BOTH | {
    "grpc.enable_http_proxy": 0,
    "grpc.service_config_disable_resolution": 1,
    "grpc.use_local_subchannel_pool": 1,  # a socket belongs to one link
    "grpc.enable_retries": 0,  # they would keep a copy of all that is sent
    "grpc.client_idle_timeout_ms": _NEVER,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
}

SERVER = _BOTH | {"grpc.so_reuseport": 0}


def heartbeat(timeout: float) -> dict[str, int]:
    """Pings on connections with an open call. On Linux the watchdog judges them, elsewhere gRPC."""
    interval = round(1000 * timeout / 6)
    verdict = _NEVER if linux.AVAILABLE else 5 * interval
    return {
        "grpc.keepalive_time_ms": interval,
        "grpc.keepalive_timeout_ms": verdict,
        "grpc.http2.ping_timeout_ms": verdict,
        "grpc.http2.max_pings_without_data": 0,
        "grpc.http2.max_ping_strikes": 0,
    }
