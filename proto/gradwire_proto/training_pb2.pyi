from gradwire_proto import tensor_pb2 as _tensor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Request(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Receipt(_message.Message):
    __slots__ = ("wants_whole",)
    WANTS_WHOLE_FIELD_NUMBER: _ClassVar[int]
    wants_whole: bool
    def __init__(self, wants_whole: _Optional[bool] = ...) -> None: ...

class Weights(_message.Message):
    __slots__ = ("serial", "exchange", "age", "sample_seed", "version", "merged", "tensors", "chunk")
    SERIAL_FIELD_NUMBER: _ClassVar[int]
    EXCHANGE_FIELD_NUMBER: _ClassVar[int]
    AGE_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_SEED_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    MERGED_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    serial: int
    exchange: int
    age: int
    sample_seed: int
    version: int
    merged: int
    tensors: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    chunk: bytes
    def __init__(self, serial: _Optional[int] = ..., exchange: _Optional[int] = ..., age: _Optional[int] = ..., sample_seed: _Optional[int] = ..., version: _Optional[int] = ..., merged: _Optional[int] = ..., tensors: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class Activations(_message.Message):
    __slots__ = ("serial", "rows", "tensors", "chunk")
    SERIAL_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    serial: int
    rows: int
    tensors: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    chunk: bytes
    def __init__(self, serial: _Optional[int] = ..., rows: _Optional[int] = ..., tensors: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class Gradients(_message.Message):
    __slots__ = ("held_seconds", "compute_seconds", "tensors", "chunk")
    HELD_SECONDS_FIELD_NUMBER: _ClassVar[int]
    COMPUTE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    TENSORS_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    held_seconds: float
    compute_seconds: float
    tensors: _containers.RepeatedCompositeFieldContainer[_tensor_pb2.Tensor]
    chunk: bytes
    def __init__(self, held_seconds: _Optional[float] = ..., compute_seconds: _Optional[float] = ..., tensors: _Optional[_Iterable[_Union[_tensor_pb2.Tensor, _Mapping]]] = ..., chunk: _Optional[bytes] = ...) -> None: ...
