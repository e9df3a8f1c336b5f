"""A partition: the same mix of classes everywhere, but node k gets k + 1 shares of the rows."""

import numpy as np


def uneven(deck):
    """The owner of each of `deck.labels`, which are sorted by class and shuffled within it."""
    shares = np.repeat(np.arange(deck.nodes), np.arange(1, deck.nodes + 1))
    return np.resize(shares, len(deck.labels))
