"""The transforms of F(2, 3), from Lavin and Gray, "Fast Algorithms for Convolutional Networks".

Tiles are (rows, pairs of positions, 4 * channels).
"""

from typing import Any

from .kinds import Floats1, Floats3, loop
from .vectors import WIDTH, add, load, store, subtract


@loop
def to_tiles(x: Floats3, tiles: Floats3) -> None:
    rows, pairs, channels = len(x), tiles.shape[1], x.shape[2]
    last = x.shape[1] - 1  # An odd position at the end has a partner that nobody reads.
    for row in range(rows):
        for pair in range(pairs):
            tile, at = _quarters(tiles[row, pair], channels), 2 * pair
            for lane in range(0, channels, WIDTH):
                a, b = load(x[row, at], lane), load(x[row, at + 1], lane)
                c, d = load(x[row, at + 2], lane), load(x[row, min(at + 3, last)], lane)
                store(tile[0], lane, subtract(a, c))
                store(tile[1], lane, add(b, c))
                store(tile[2], lane, subtract(c, b))
                store(tile[3], lane, subtract(b, d))


@loop
def from_tiles(tiles: Floats3, bias: Floats1, y: Floats3) -> None:
    rows, pairs, filters = len(y), tiles.shape[1], len(bias)
    for row in range(rows):
        for pair in range(pairs):
            tile = _quarters(tiles[row, pair], filters)
            for lane in range(0, filters, WIDTH):
                shared, c = add(load(tile[1], lane), load(bias, lane)), load(tile[2], lane)
                store(y[row, 2 * pair], lane, add(add(shared, c), load(tile[0], lane)))
                store(
                    y[row, 2 * pair + 1], lane, subtract(subtract(shared, c), load(tile[3], lane))
                )


@loop
def _quarters(tile: Floats1, n: int) -> tuple[Any, ...]:
    return tile[:n], tile[n : 2 * n], tile[2 * n : 3 * n], tile[3 * n :]
