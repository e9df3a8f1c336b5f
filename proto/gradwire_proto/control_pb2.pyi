from gradwire_proto import tensor_pb2 as _tensor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Order(_message.Message):
    __slots__ = ("survey", "welcome", "start", "roster", "round", "inspect", "assess", "save", "restore", "notice", "tensors", "chunk")
    SURVEY_FIELD_NUMBER: _ClassVar[int]
    WELCOME_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    ROSTER_FIELD_NUMBER: _ClassVar[int]
    ROUND_FIELD_NUMBER: _ClassVar[int]
    INSPECT_FIELD_NUMBER: _ClassVar[int]
    ASSESS_FIELD_NUMBER: _ClassVar[int]
    SAVE_FIELD_NUMBER: _ClassVar[int]
    RESTORE_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    survey: Survey
    welcome: Welcome
    start: Start
    roster: Roster
    round: Round
    inspect: Inspect
    assess: Assess
    save: Save
    restore: Restore
    notice: Notice
    tensors: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    chunk: bytes
    def __init__(self, survey: _Optional[_Union[Survey, _Mapping]] = ..., welcome: _Optional[_Union[Welcome, _Mapping]] = ..., start: _Optional[_Union[Start, _Mapping]] = ..., roster: _Optional[_Union[Roster, _Mapping]] = ..., round: _Optional[_Union[Round, _Mapping]] = ..., inspect: _Optional[_Union[Inspect, _Mapping]] = ..., assess: _Optional[_Union[Assess, _Mapping]] = ..., save: _Optional[_Union[Save, _Mapping]] = ..., restore: _Optional[_Union[Restore, _Mapping]] = ..., notice: _Optional[_Union[Notice, _Mapping]] = ..., tensors: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class Hello(_message.Message):
    __slots__ = ("version", "name", "has_data", "allows_activations", "shares_disk", "metrics_port", "is_linux", "is_supervised", "stays", "place", "plugins")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    HAS_DATA_FIELD_NUMBER: _ClassVar[int]
    ALLOWS_ACTIVATIONS_FIELD_NUMBER: _ClassVar[int]
    SHARES_DISK_FIELD_NUMBER: _ClassVar[int]
    METRICS_PORT_FIELD_NUMBER: _ClassVar[int]
    IS_LINUX_FIELD_NUMBER: _ClassVar[int]
    IS_SUPERVISED_FIELD_NUMBER: _ClassVar[int]
    STAYS_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    PLUGINS_FIELD_NUMBER: _ClassVar[int]
    version: str
    name: str
    has_data: bool
    allows_activations: bool
    shares_disk: bool
    metrics_port: int
    is_linux: bool
    is_supervised: bool
    stays: bool
    place: str
    plugins: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, version: _Optional[str] = ..., name: _Optional[str] = ..., has_data: _Optional[bool] = ..., allows_activations: _Optional[bool] = ..., shares_disk: _Optional[bool] = ..., metrics_port: _Optional[int] = ..., is_linux: _Optional[bool] = ..., is_supervised: _Optional[bool] = ..., stays: _Optional[bool] = ..., place: _Optional[str] = ..., plugins: _Optional[_Iterable[str]] = ...) -> None: ...

class Survey(_message.Message):
    __slots__ = ("experiment",)
    EXPERIMENT_FIELD_NUMBER: _ClassVar[int]
    experiment: str
    def __init__(self, experiment: _Optional[str] = ...) -> None: ...

class Welcome(_message.Message):
    __slots__ = ("name", "experiment", "features", "classes", "permit", "rows", "data_folder", "encoder", "class_of", "class_weights", "plugins", "benign", "noise_multiplier")
    class PluginsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    EXPERIMENT_FIELD_NUMBER: _ClassVar[int]
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    PERMIT_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    DATA_FOLDER_FIELD_NUMBER: _ClassVar[int]
    ENCODER_FIELD_NUMBER: _ClassVar[int]
    CLASS_OF_FIELD_NUMBER: _ClassVar[int]
    CLASS_WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    PLUGINS_FIELD_NUMBER: _ClassVar[int]
    BENIGN_FIELD_NUMBER: _ClassVar[int]
    NOISE_MULTIPLIER_FIELD_NUMBER: _ClassVar[int]
    name: str
    experiment: str
    features: int
    classes: int
    permit: Permit
    rows: int
    data_folder: str
    encoder: str
    class_of: _containers.RepeatedScalarFieldContainer[int]
    class_weights: _containers.RepeatedScalarFieldContainer[float]
    plugins: _containers.ScalarMap[str, str]
    benign: int
    noise_multiplier: float
    def __init__(self, name: _Optional[str] = ..., experiment: _Optional[str] = ..., features: _Optional[int] = ..., classes: _Optional[int] = ..., permit: _Optional[_Union[Permit, _Mapping]] = ..., rows: _Optional[int] = ..., data_folder: _Optional[str] = ..., encoder: _Optional[str] = ..., class_of: _Optional[_Iterable[int]] = ..., class_weights: _Optional[_Iterable[float]] = ..., plugins: _Optional[_Mapping[str, str]] = ..., benign: _Optional[int] = ..., noise_multiplier: _Optional[float] = ...) -> None: ...

class Permit(_message.Message):
    __slots__ = ("secret", "authority", "certificate", "key")
    SECRET_FIELD_NUMBER: _ClassVar[int]
    AUTHORITY_FIELD_NUMBER: _ClassVar[int]
    CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    secret: str
    authority: bytes
    certificate: bytes
    key: bytes
    def __init__(self, secret: _Optional[str] = ..., authority: _Optional[bytes] = ..., certificate: _Optional[bytes] = ..., key: _Optional[bytes] = ...) -> None: ...

class Start(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Roster(_message.Message):
    __slots__ = ("addresses",)
    class AddressesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    addresses: _containers.ScalarMap[str, str]
    def __init__(self, addresses: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Round(_message.Message):
    __slots__ = ("number", "refresh", "average", "members", "exchanges", "neighbours", "serial")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    REFRESH_FIELD_NUMBER: _ClassVar[int]
    AVERAGE_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    EXCHANGES_FIELD_NUMBER: _ClassVar[int]
    NEIGHBOURS_FIELD_NUMBER: _ClassVar[int]
    SERIAL_FIELD_NUMBER: _ClassVar[int]
    number: int
    refresh: bool
    average: bool
    members: _containers.RepeatedCompositeFieldContainer[Member]
    exchanges: _containers.RepeatedCompositeFieldContainer[Exchange]
    neighbours: _containers.RepeatedScalarFieldContainer[str]
    serial: int
    def __init__(self, number: _Optional[int] = ..., refresh: _Optional[bool] = ..., average: _Optional[bool] = ..., members: _Optional[_Iterable[_Union[Member, _Mapping]]] = ..., exchanges: _Optional[_Iterable[_Union[Exchange, _Mapping]]] = ..., neighbours: _Optional[_Iterable[str]] = ..., serial: _Optional[int] = ...) -> None: ...

class Notice(_message.Message):
    __slots__ = ("gone", "closed", "noted", "fault")
    GONE_FIELD_NUMBER: _ClassVar[int]
    CLOSED_FIELD_NUMBER: _ClassVar[int]
    NOTED_FIELD_NUMBER: _ClassVar[int]
    FAULT_FIELD_NUMBER: _ClassVar[int]
    gone: _containers.RepeatedScalarFieldContainer[str]
    closed: bool
    noted: bool
    fault: Fault
    def __init__(self, gone: _Optional[_Iterable[str]] = ..., closed: _Optional[bool] = ..., noted: _Optional[bool] = ..., fault: _Optional[_Union[Fault, _Mapping]] = ...) -> None: ...

class Fault(_message.Message):
    __slots__ = ("mode", "after_steps", "seconds")
    MODE_FIELD_NUMBER: _ClassVar[int]
    AFTER_STEPS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    mode: str
    after_steps: int
    seconds: float
    def __init__(self, mode: _Optional[str] = ..., after_steps: _Optional[int] = ..., seconds: _Optional[float] = ...) -> None: ...

class Save(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Restore(_message.Message):
    __slots__ = ("state_bytes",)
    STATE_BYTES_FIELD_NUMBER: _ClassVar[int]
    state_bytes: int
    def __init__(self, state_bytes: _Optional[int] = ...) -> None: ...

class Member(_message.Message):
    __slots__ = ("node", "rows", "refresh")
    NODE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    REFRESH_FIELD_NUMBER: _ClassVar[int]
    node: int
    rows: int
    refresh: bool
    def __init__(self, node: _Optional[int] = ..., rows: _Optional[int] = ..., refresh: _Optional[bool] = ...) -> None: ...

class Exchange(_message.Message):
    __slots__ = ("send_before", "receive", "weights", "send_after")
    SEND_BEFORE_FIELD_NUMBER: _ClassVar[int]
    RECEIVE_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    SEND_AFTER_FIELD_NUMBER: _ClassVar[int]
    send_before: _containers.RepeatedScalarFieldContainer[str]
    receive: _containers.RepeatedScalarFieldContainer[str]
    weights: _containers.RepeatedScalarFieldContainer[float]
    send_after: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, send_before: _Optional[_Iterable[str]] = ..., receive: _Optional[_Iterable[str]] = ..., weights: _Optional[_Iterable[float]] = ..., send_after: _Optional[_Iterable[str]] = ...) -> None: ...

class Inspect(_message.Message):
    __slots__ = ("model", "metrics")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    model: bool
    metrics: bool
    def __init__(self, model: _Optional[bool] = ..., metrics: _Optional[bool] = ...) -> None: ...

class Assess(_message.Message):
    __slots__ = ("part",)
    PART_FIELD_NUMBER: _ClassVar[int]
    part: str
    def __init__(self, part: _Optional[str] = ...) -> None: ...

class Report(_message.Message):
    __slots__ = ("hello", "survey", "address", "work", "links", "metrics", "loss_sum", "failure", "state_bytes", "aside", "in_plugin", "tensors", "chunk")
    HELLO_FIELD_NUMBER: _ClassVar[int]
    SURVEY_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    WORK_FIELD_NUMBER: _ClassVar[int]
    LINKS_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    LOSS_SUM_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    STATE_BYTES_FIELD_NUMBER: _ClassVar[int]
    ASIDE_FIELD_NUMBER: _ClassVar[int]
    IN_PLUGIN_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    hello: Hello
    survey: str
    address: str
    work: Work
    links: _containers.RepeatedCompositeFieldContainer[Link]
    metrics: bytes
    loss_sum: float
    failure: str
    state_bytes: int
    aside: Aside
    in_plugin: bool
    tensors: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    chunk: bytes
    def __init__(self, hello: _Optional[_Union[Hello, _Mapping]] = ..., survey: _Optional[str] = ..., address: _Optional[str] = ..., work: _Optional[_Union[Work, _Mapping]] = ..., links: _Optional[_Iterable[_Union[Link, _Mapping]]] = ..., metrics: _Optional[bytes] = ..., loss_sum: _Optional[float] = ..., failure: _Optional[str] = ..., state_bytes: _Optional[int] = ..., aside: _Optional[_Union[Aside, _Mapping]] = ..., in_plugin: _Optional[bool] = ..., tensors: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class Aside(_message.Message):
    __slots__ = ("links", "unreachable", "trained")
    LINKS_FIELD_NUMBER: _ClassVar[int]
    UNREACHABLE_FIELD_NUMBER: _ClassVar[int]
    TRAINED_FIELD_NUMBER: _ClassVar[int]
    links: _containers.RepeatedCompositeFieldContainer[Link]
    unreachable: str
    trained: bool
    def __init__(self, links: _Optional[_Iterable[_Union[Link, _Mapping]]] = ..., unreachable: _Optional[str] = ..., trained: _Optional[bool] = ...) -> None: ...

class Work(_message.Message):
    __slots__ = ("rows", "loss_sum", "cpu_seconds", "compute_seconds", "transfer_seconds", "unfinished", "diverged", "merged", "refused")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    LOSS_SUM_FIELD_NUMBER: _ClassVar[int]
    CPU_SECONDS_FIELD_NUMBER: _ClassVar[int]
    COMPUTE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    TRANSFER_SECONDS_FIELD_NUMBER: _ClassVar[int]
    UNFINISHED_FIELD_NUMBER: _ClassVar[int]
    DIVERGED_FIELD_NUMBER: _ClassVar[int]
    MERGED_FIELD_NUMBER: _ClassVar[int]
    REFUSED_FIELD_NUMBER: _ClassVar[int]
    rows: int
    loss_sum: float
    cpu_seconds: float
    compute_seconds: float
    transfer_seconds: float
    unfinished: str
    diverged: bool
    merged: _containers.RepeatedScalarFieldContainer[str]
    refused: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, rows: _Optional[int] = ..., loss_sum: _Optional[float] = ..., cpu_seconds: _Optional[float] = ..., compute_seconds: _Optional[float] = ..., transfer_seconds: _Optional[float] = ..., unfinished: _Optional[str] = ..., diverged: _Optional[bool] = ..., merged: _Optional[_Iterable[str]] = ..., refused: _Optional[_Iterable[str]] = ...) -> None: ...

class Link(_message.Message):
    __slots__ = ("other", "messages_received", "payload_received", "messages_sent", "payload_sent", "socket_received", "socket_sent", "socket_retransmitted")
    OTHER_FIELD_NUMBER: _ClassVar[int]
    MESSAGES_RECEIVED_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_RECEIVED_FIELD_NUMBER: _ClassVar[int]
    MESSAGES_SENT_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_SENT_FIELD_NUMBER: _ClassVar[int]
    SOCKET_RECEIVED_FIELD_NUMBER: _ClassVar[int]
    SOCKET_SENT_FIELD_NUMBER: _ClassVar[int]
    SOCKET_RETRANSMITTED_FIELD_NUMBER: _ClassVar[int]
    other: str
    messages_received: int
    payload_received: int
    messages_sent: int
    payload_sent: int
    socket_received: int
    socket_sent: int
    socket_retransmitted: int
    def __init__(self, other: _Optional[str] = ..., messages_received: _Optional[int] = ..., payload_received: _Optional[int] = ..., messages_sent: _Optional[int] = ..., payload_sent: _Optional[int] = ..., socket_received: _Optional[int] = ..., socket_sent: _Optional[int] = ..., socket_retransmitted: _Optional[int] = ...) -> None: ...
