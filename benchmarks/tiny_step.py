"""One split step of beamforming-mlp at batch 16, with none of gradwire's wire.

tiny_step.py alone   only the computing, in one process
tiny_step.py bare    the two halves in two processes, joined by plain bytes over bare gRPC
"""

import json
import sys
from collections.abc import Callable, Iterator

import torch

from bare_grpc import milliseconds, stream_to
from gradwire_core.experiment import Experiment
from gradwire_core.learning.learner import Learner
from gradwire_core.learning.loss import mean_loss
from gradwire_core.models.network import Network

torch.set_num_threads(1)
experiment = Experiment.model_validate({"framework": "split", "model": {"name": "beamforming-mlp"}})
network = Network.build(experiment, 20, 2)
front, back = (Learner(half, experiment, "cpu") for half in (network.front, network.back))
features, labels = torch.randn(16, 20), torch.randint(2, (16,))


def front_step(gradient_for: Callable[[torch.Tensor], torch.Tensor]) -> None:
    sent = front.forward(features)
    sent.backward(gradient_for(sent.detach()))
    front.optimizer.step()


def back_pass(received: torch.Tensor) -> torch.Tensor:
    mean_loss(back.forward(received.requires_grad_()), labels).backward()
    return received.grad


def tensor(content: bytes) -> torch.Tensor:
    return torch.frombuffer(bytearray(content), dtype=torch.float32).view(16, -1)


def serve(frames: Iterator[bytes], _: object) -> Iterator[bytes]:
    for frame in frames:
        yield back_pass(tensor(frame)).numpy().tobytes()
        back.optimizer.step()


def alone() -> float:
    return milliseconds(lambda: (front_step(back_pass), back.optimizer.step()))


def bare() -> float:
    def ask(sent: torch.Tensor) -> torch.Tensor:
        send(sent.numpy().tobytes())
        return tensor(next(answers))

    with stream_to(serve) as (send, answers):
        return milliseconds(lambda: front_step(ask))


if __name__ == "__main__":
    print(json.dumps({"ms": alone() if sys.argv[1] == "alone" else bare()}))
