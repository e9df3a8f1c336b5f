"""Runs of plain layers that are computed together, each with the inputs that it can take."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from gradwire_core.models.kernels import onednn

_THIN_SPAN = 16  # Up to this many inputs under a filter, a loop beats oneDNN at most sizes.
_LINEAR_ROWS = 32  # With fewer, calling oneDNN costs more than it saves.


@dataclass(frozen=True)
class Block(ABC):
    layers: Sequence[nn.Module]

    def __call__(self, x: Tensor) -> Tensor:
        """Anything unusual goes to the plain layers, which also word the errors."""
        if _is_usual(x) and not torch.is_autocast_enabled("cpu") and self.accepts(x):
            return self.compute(x)
        for layer in self.layers:
            x = layer(x)
        return x

    @abstractmethod
    def accepts(self, x: Tensor) -> bool: ...

    @abstractmethod
    def compute(self, x: Tensor) -> Tensor: ...


@dataclass(frozen=True)
class Linear(Block):
    linear: nn.Linear

    def accepts(self, x: Tensor) -> bool:
        fits = x.dim() == 2 and x.shape[1] == self.linear.in_features
        return fits and len(x) >= _LINEAR_ROWS and _is_usual(self.linear.weight)

    def compute(self, x: Tensor) -> Tensor:
        return onednn.linear(x.contiguous(), self.linear.weight, self.linear.bias)


@dataclass(frozen=True)
class Filters:
    """A Conv1d, and whether a ReLU follows it."""

    conv: nn.Conv1d
    relu: bool

    @property
    def width(self) -> int:
        return self.conv.kernel_size[0]

    @property
    def is_thin(self) -> bool:
        return self.conv.in_channels * self.width <= _THIN_SPAN

    @property
    def padding(self) -> tuple[int, int]:
        if isinstance(self.conv.padding, str):
            total = self.width - 1 if self.conv.padding == "same" else 0
            return total // 2, total - total // 2
        return self.conv.padding[0], self.conv.padding[0]

    def operands(self) -> tuple[Tensor, Tensor, bool]:
        weight, bias = self.conv.weight, self.conv.bias
        return weight, weight.new_zeros(len(weight)) if bias is None else bias, self.relu


@dataclass(frozen=True)
class Convolutions(Block):
    """Any number of convolutions, then perhaps a max-pool, all channels-last."""

    filters: Sequence[Filters]
    pool: int | None

    def accepts(self, x: Tensor) -> bool:
        if x.dim() != 3:
            return False
        _, channels, length = x.shape
        for each in self.filters:
            length += sum(each.padding) - each.width + 1
            if length < 1 or channels != each.conv.in_channels or not _is_usual(each.conv.weight):
                return False
            channels = each.conv.out_channels
        return length >= (self.pool or 1)

    def compute(self, x: Tensor) -> Tensor:
        from gradwire_core.models.kernels import functions  # it loads numba, in half a second

        x = x.transpose(1, 2).contiguous()
        head, tail = self._divide()
        for each in head:
            convolve = functions.thin_conv if each.is_thin else _dense_conv
            x = convolve(_pad(x, each), *each.operands())
        if tail:
            function = functions.pooled_conv if len(tail) == 1 else functions.thin_pooled_conv
            operands = [operand for each in tail for operand in each.operands()]
            x = function(_pad(x, tail[0]), *operands, self.pool)
        elif self.pool:
            x = functions.max_pool(x, self.pool)
        return x.transpose(1, 2)

    def _divide(self) -> tuple[Sequence[Filters], Sequence[Filters]]:
        """The convolutions that run alone, and the last one or two, that run with the pool."""
        match self.filters:
            case _ if not self.pool:
                return self.filters, []
            case [*head, stem, last] if stem.is_thin and not any(last.padding):
                return head, [stem, last]
            case [*head, last] if not last.is_thin:
                return head, [last]
        return self.filters, []


def _is_usual(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype == torch.float32 and tensor.numel() > 0


def _pad(x: Tensor, filters: Filters) -> Tensor:
    return functional.pad(x, (0, 0, *filters.padding)) if any(filters.padding) else x


def _dense_conv(x: Tensor, weight: Tensor, bias: Tensor, relu: bool) -> Tensor:
    y = onednn.Convolution(weight, bias)(x)
    # Unlike `relu`, `threshold` saves its input and not its output.
    return functional.threshold(y, 0, 0) if relu else y
