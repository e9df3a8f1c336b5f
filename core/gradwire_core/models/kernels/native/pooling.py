"""Max-pools whose windows lie side by side."""

from .kinds import Floats3, loop
from .vectors import WIDTH, full, load, store, where_beats, where_positive

DEAD = -1  # In place of a winner's offset, where the ReLU lets no gradient through.


@loop
def pool(x: Floats3, size: int, relu: bool, out: Floats3, winners: Floats3) -> None:
    """Each window's maximum, and its offset in the window."""
    rows, windows, channels = out.shape
    for row in range(rows):
        for window in range(windows):
            for lane in range(0, channels, WIDTH):
                best, winner = load(x[row, window * size], lane), full(0)
                for offset in range(1, size):
                    new = load(x[row, window * size + offset], lane)
                    winner = where_beats(new, best, full(offset), winner)
                    best = where_beats(new, best, new, best)
                if relu:
                    winner = where_positive(best, winner, full(DEAD))
                    best = where_positive(best, best, full(0))
                store(out[row, window], lane, best)
                store(winners[row, window], lane, winner)


@loop
def unpool(grad: Floats3, winners: Floats3, size: int, grad_x: Floats3) -> None:
    """Hand each window's gradient to its winner, and zero to every other position."""
    rows, windows, channels = grad.shape
    for row in range(rows):
        grad_x[row] = 0
        for window in range(windows):
            for channel in range(channels):
                winner = int(winners[row, window, channel])
                grad_x[row, window * size + winner, channel] = grad[row, window, channel]
