"""gRPC's settings, where its defaults would bite."""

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
}

SERVER = _BOTH | {"grpc.so_reuseport": 0}

# gRPC's own threads answer pings, so a participant that is only busy never looks dead.
HEARTBEAT = {
    "grpc.keepalive_time_ms": 5_000,
    "grpc.keepalive_timeout_ms": 20_000,
    "grpc.http2.ping_timeout_ms": 20_000,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.http2.min_ping_interval_without_data_ms": 1_000,
}
