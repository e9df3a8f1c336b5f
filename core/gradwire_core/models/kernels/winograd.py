"""Convolutions of width 3, with four products for two positions in place of six.

Larger tiles would save more, but lose precision and break ties in a pool.
"""

import torch
from torch import Tensor

from gradwire_core.models.kernels import loops, onednn

_MIN_CHANNELS = 64  # With fewer, the transforms cost more than they save.


def pays(weight: Tensor) -> bool:
    filters, channels, width = weight.shape
    suits = width == 3 and min(filters, channels) >= _MIN_CHANNELS
    # The transforms run on one thread, and handing their tiles to others costs all the gain.
    return suits and torch.get_num_threads() == 1 and onednn.available()


class Convolution:
    """Like `onednn.Convolution`, for the first `positions` of up to `rows` rows.

    An odd count is rounded up, with a meaningless last position. Each call reuses the result.
    """

    def __init__(self, weight: Tensor, bias: Tensor, rows: int, positions: int) -> None:
        filters, channels, _ = weight.shape
        pairs = (positions + 1) // 2
        a, b, c = weight.unbind(2)
        tile_weight = torch.cat([a, (a + c + b) / 2, (a + c - b) / 2, c]).unsqueeze(2)
        self._multiply = onednn.Convolution(tile_weight, None, groups=4)
        self._bias = bias.contiguous()
        self._tiles = weight.new_empty(rows, pairs, 4 * channels)
        self._y = weight.new_empty(rows, 2 * pairs, filters)

    def __call__(self, x: Tensor) -> Tensor:
        tiles, y = self._tiles[: len(x)], self._y[: len(x)]
        loops.to_tiles(x, tiles)
        loops.from_tiles(self._multiply(tiles), self._bias, y)
        return y
