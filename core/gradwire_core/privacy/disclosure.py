"""How much of its rows a split node gives away. Each measure runs from 0, nothing, to 1, all.

They are what two simple attacks achieve, so a low figure is no proof of privacy.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

Mapping = Callable[[Tensor], Tensor]  # from rows of features to as many rows of numbers

INVERTED_ROWS, INVERSION_STEPS = 128, 150
LEAST_NOISE = 1e-6  # of the activations' variance: what the inversion assumes when there is none


class Disclosure(NamedTuple):
    distance_correlation: float
    rebuilt_from_weights: float
    rebuilt_by_decoder: float


def measure(layers: Mapping, wire: Mapping, known: Tensor, secret: Tensor) -> Disclosure:
    """The observer has rows of its own, `known`, and sees what `wire` makes of the `secret` ones.

    `layers` is the part of that which it can compute if it has the weights.
    """
    with torch.no_grad():
        from_known, from_secret = wire(known), wire(secret)
    decoded, few = _decode(known, from_known, from_secret), slice(INVERTED_ROWS)
    inverted = _invert(layers, known, from_known, from_secret[few], start=decoded[few])
    return Disclosure(
        distance_correlation(secret, from_secret),
        _explained(inverted, secret[few], known),
        _explained(decoded, secret, known),
    )


def distance_correlation(first: Tensor, second: Tensor) -> float:
    """Székely and Rizzo's unbiased form (2014). The plain one nears 1 for any wide enough noise."""
    a, b = _u_centred(first), _u_centred(second)
    return float(((a * b).sum() / (a.norm() * b.norm())).nan_to_num().clamp(0, 1).sqrt())


def _u_centred(rows: Tensor) -> Tensor:
    centred = rows.double() - rows.double().mean(0)
    distances, n = torch.cdist(centred, centred).fill_diagonal_(0), len(rows)
    sums = distances.sum(0) / (n - 2)
    return (distances - sums - sums[:, None] + sums.sum() / (n - 1)).fill_diagonal_(0)


def _decode(known: Tensor, from_known: Tensor, seen: Tensor) -> Tensor:
    """Ridge regression from activations to each feature, with a penalty by leave-one-out."""
    origin, mean = from_known.double().mean(0), known.double().mean(0)
    examples, targets = from_known.double() - origin, known.double() - mean
    eigenvalues, vectors = torch.linalg.eigh(examples @ examples.T)
    scale = eigenvalues.mean().clamp(min=1e-30)
    # The mean is fitted too. Without this, leaving a row out would seem to cost nothing.
    is_mean = vectors.sum(0).square() / len(known)
    weights, errors = [], []
    for penalty in scale * 10.0 ** torch.arange(-8, 5, dtype=torch.float64):
        inverse = 1 / (eigenvalues.clamp(min=0) + penalty)
        weights.append(vectors @ (inverse[:, None] * (vectors.T @ targets)))
        left_out = vectors.square() @ inverse - (is_mean @ inverse) / len(known)
        errors.append((weights[-1] / left_out[:, None]).square().sum(0))
    best = torch.stack(errors).argmin(0)
    chosen = torch.stack(weights)[best, :, torch.arange(len(best))].T
    return ((seen.double() - origin) @ (examples.T @ chosen) + mean).float()


def _invert(
    layers: Mapping, known: Tensor, from_known: Tensor, seen: Tensor, start: Tensor
) -> Tensor:
    """The likeliest rows to have given those activations, if rows are Gaussian like the known.

    Behind a pool or a narrow layer, a search from the mean row gets stuck and understates the leak.
    """
    with torch.no_grad():
        noise = (layers(known[:INVERTED_ROWS]) - from_known[:INVERTED_ROWS]).square().mean()
    noise = (noise + LEAST_NOISE * from_known.var(0).mean()).clamp(min=1e-20)
    covariance = known.T.double().cov().view(known.shape[1], -1)
    variances, directions = torch.linalg.eigh(covariance + 0.01 * covariance.diag().diag())
    mean, spread = known.mean(0), (directions * variances.clamp(min=0).sqrt()).T.float()
    guess: Tensor = ((start - mean) @ spread.pinverse(rcond=1e-5)).requires_grad_()
    search = torch.optim.LBFGS(
        [guess], max_iter=INVERSION_STEPS, history_size=20, line_search_fn="strong_wolfe"
    )

    def surprise() -> Tensor:
        misfit = (layers(mean + guess @ spread) - seen).square().sum() / noise
        total = (misfit + guess.square().sum()) / len(seen)
        (guess.grad,) = torch.autograd.grad(total, guess)
        return total.detach()

    search.step(surprise)  # type: ignore[no-untyped-call]
    likeliest: Tensor = mean + guess.detach() @ spread
    return likeliest


def _explained(rebuilt: Tensor, rows: Tensor, known: Tensor) -> float:
    """The mean R² of the features that vary. One that is worse than guessing its mean counts 0."""
    varies = (rows.std(0) > 0) & (known.std(0) > 0)
    error, spread = (
        (guess - rows)[:, varies].square().sum(0) for guess in (rebuilt, known.mean(0))
    )
    return float((1 - error / spread).nan_to_num().clamp(0, 1).mean().nan_to_num())
