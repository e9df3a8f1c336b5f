"""Find the blocks in a model."""

from collections import deque
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from gradwire_core.models.kernels import onednn
from gradwire_core.models.kernels.blocks import Block, Convolutions, Filters, Linear

_LINEAR_WEIGHTS = 32 * 1024  # With fewer, calling oneDNN costs more than it saves.


def accelerate(layers: nn.Sequential) -> nn.Module:
    """A faster module with the same parameters and function, or `layers` if none is to be had.

    A convolution's or pool's output may be channels-last in memory, and is not kept for the
    backward pass. Hooks must be registered beforehand. There are no second derivatives.
    """
    steps = list(_steps(deque(_leaves(layers))))
    return Tuned(layers, steps) if any(isinstance(step, Block) for step in steps) else layers


def ends_with_relu(layers: nn.Sequential) -> bool:
    return any(_is_stock(last, nn.ReLU) for last in list(_leaves(layers))[-1:])


class Tuned(nn.Module):
    def __init__(self, layers: nn.Sequential, steps: Sequence[Block | nn.Module]) -> None:
        super().__init__()
        self.layers = layers
        self._steps = steps
        # glibc returns freed memory to the system until it has seen a large block freed, as it
        # would in the plain model. Chunks are too small, and would fault in again at every call.
        torch.empty(30 << 20, dtype=torch.uint8, device="cpu")

    def forward(self, x: Tensor) -> Tensor:
        for step in self._steps:
            if not isinstance(step, Block) and isinstance(x, Tensor):
                x = x.contiguous()  # A layer of the user's may `view` it.
            x = step(x)
        return x


def _leaves(module: nn.Module) -> Iterator[nn.Module]:
    if isinstance(module, nn.Sequential) and _is_stock(module, nn.Sequential):
        for child in module:
            yield from _leaves(child)
    else:
        yield module


def _steps(queue: deque[nn.Module]) -> Iterator[Block | nn.Module]:
    while queue:
        yield _take_convolutions(queue) or _take_linear(queue) or queue.popleft()


def _take_convolutions(queue: deque[nn.Module]) -> Block | None:
    taken: list[nn.Module] = []
    filters: list[Filters] = []
    pool = None
    while queue:
        layer = queue[0]
        if pool is None and isinstance(layer, nn.Conv1d) and _is_simple(layer):
            filters.append(Filters(layer, relu=False))
        elif filters and _is_stock(layer, nn.ReLU):  # It commutes with the pool.
            filters[-1] = Filters(filters[-1].conv, relu=True)
        elif pool is None and (size := _pool_size(layer)):
            pool = size
        else:
            break
        taken.append(queue.popleft())
    return Convolutions(taken, filters, pool) if taken else None


def _take_linear(queue: deque[nn.Module]) -> Block | None:
    layer = queue[0]
    if not (isinstance(layer, nn.Linear) and _is_stock(layer, nn.Linear) and onednn.available()):
        return None
    return Linear([queue.popleft()], layer) if layer.weight.numel() >= _LINEAR_WEIGHTS else None


def _is_stock(module: nn.Module, kind: type[nn.Module]) -> bool:
    """Whether calling it does what torch's own class does, and no more."""
    return (
        type(module) is kind
        and "forward" not in vars(module)
        and not (module._forward_hooks or module._forward_pre_hooks)
        and not (module._backward_hooks or module._backward_pre_hooks)
    )


def _is_simple(conv: nn.Conv1d) -> bool:
    options = conv.stride, conv.dilation, conv.groups, conv.padding_mode
    return _is_stock(conv, nn.Conv1d) and options == ((1,), (1,), 1, "zeros")


def _pool_size(pool: nn.Module) -> int | None:
    """The size of its windows, if it is a max-pool that lays them side by side."""
    if not (isinstance(pool, nn.MaxPool1d) and _is_stock(pool, nn.MaxPool1d)):
        return None
    size, stride, padding, dilation = (
        option if isinstance(option, int) else option[0]
        for option in (pool.kernel_size, pool.stride, pool.padding, pool.dilation)
    )
    simple = (stride, padding, dilation) == (size, 0, 1)
    return size if simple and not (pool.ceil_mode or pool.return_indices) else None
