"""Different frameworks, run for real, that the mathematics says must end with the same model."""

import pytest
import torch

from gradwire_core.frameworks import FRAMEWORKS
from support import assert_same_weights, final_models

SGD = {"train.optimizer": "sgd", "train.lr": 0.05}
EVERYONE = {"dropout.rate": 0}


def test_one_node_equals_centralized(train):
    [expected] = final_models(train(SGD, framework="centralized"))
    for framework in ("federated", "split", "splitfed"):
        [model] = final_models(train(SGD, framework=framework, nodes=1))
        assert_same_weights(model, expected)


@pytest.mark.parametrize("every", [1, 2])
def test_splitfed_with_a_back_end_per_node_equals_fedavg(train, every):
    adam = {"train.reset_optimizer": True, "model.kernels": "plain", "aggregation.every": every}
    uneven = {"data.partition": "dirichlet", "rounds": 4}
    [fedavg] = final_models(train(adam, uneven, framework="federated"))
    [splitfed] = final_models(
        train(adam, uneven, "aggregation.backend=per-node", framework="splitfed")
    )
    assert_same_weights(splitfed, fedavg)


def test_decentralized_splitfed_on_a_complete_graph_equals_splitfed(train):
    splitfed = train(SGD, EVERYONE, framework="splitfed")
    assert len({sum(counts) for counts in splitfed.summary["shards"].values()}) == 1
    peers = train(SGD, EVERYONE, "topology.kind=complete", framework="decentralized-splitfed")
    for model in final_models(peers):
        assert_same_weights(model, final_models(splitfed)[0])


def test_fedprox_without_its_term_equals_fedavg(train):
    fedprox = train("aggregation.algorithm=fedprox", "aggregation.mu=0")
    assert fedprox.summary["model_sha256"] == train().summary["model_sha256"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_cuda_trains_the_same_model_as_the_cpu(train, framework):
    on_cpu, on_cuda = (train(SGD, framework=framework, device=d) for d in ("cpu", "cuda"))
    assert on_cuda.summary["kernels"] == "plain"
    for actual, expected in zip(final_models(on_cuda), final_models(on_cpu), strict=True):
        assert_same_weights(actual, expected)
