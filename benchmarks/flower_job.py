"""FedAvg in Flower's fastest networked mode, `start_server` and `start_client`.

flower_job.py server ADDRESS ROUNDS FILE   adds a line to FILE as each round ends
flower_job.py client ADDRESS ROWS
"""

import logging
import sys
from pathlib import Path
from typing import Any

import flwr
import torch

import plain_torch

CLIENTS, ACTIVE = 8, 6


def arrays(layers: torch.nn.Module) -> list[Any]:
    return [tensor.numpy() for tensor in layers.state_dict().values()]


class Client(flwr.client.NumPyClient):
    def __init__(self, rows: int) -> None:
        self.layers, self.rows = plain_torch.model(), plain_torch.random_rows(rows)

    def fit(self, parameters: list[Any], config: Any) -> tuple[list[Any], int, dict[str, Any]]:
        for own, received in zip(arrays(self.layers), parameters, strict=True):
            own[...] = received
        plain_torch.train_epoch(self.layers, *self.rows)
        return arrays(self.layers), len(self.rows[1]), {}


def serve(address: str, rounds: int, record: Path) -> None:
    def round_ended(number: int, *_: Any) -> None:  # called once before the first round too
        with record.open("a") as file:
            print(number, file=file)

    strategy = flwr.server.strategy.FedAvg(
        min_fit_clients=ACTIVE,
        fraction_fit=ACTIVE / CLIENTS,
        min_available_clients=CLIENTS,
        fraction_evaluate=0,
        evaluate_fn=round_ended,
        initial_parameters=flwr.common.ndarrays_to_parameters(arrays(plain_torch.model())),
    )
    config = flwr.server.ServerConfig(num_rounds=rounds)
    flwr.server.start_server(server_address=address, config=config, strategy=strategy)


if __name__ == "__main__":
    logging.getLogger("flwr").setLevel(logging.ERROR)
    role, address, count, *record = sys.argv[1:]
    if role == "server":
        serve(address, int(count), Path(*record))
    else:
        client = Client(int(count)).to_client()
        flwr.client.start_client(server_address=address, client=client, insecure=True)
