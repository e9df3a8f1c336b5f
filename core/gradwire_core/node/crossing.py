"""What crosses between a split node and the back end for one batch."""

import torch

from gradwire_core import catalog
from gradwire_core.experiment import Experiment
from gradwire_core.learning.fedavg import trainable
from gradwire_core.models.network import Network
from gradwire_core.tensors import Layout, Spec, Tensors, layout_of, size_in_bytes
from gradwire_core.wire.codecs.coder import Coder

IN_FLIGHT_BYTES = 128 << 20  # of activations: 8 batches of nids-cnn


class Crossing:
    """Activations and labels go up, and gradients come down. So do lent weights and theirs."""

    def __init__(self, experiment: Experiment, network: Network) -> None:
        codecs, self.noise = experiment.compression, experiment.privacy.activation_noise
        self.up = Coder(codecs.activations, codecs, ["activations"])
        self.down = Coder(codecs.gradients, codecs, ["gradients"])
        self._experiment, self._lent, self._row = experiment, network.lent, network.smashed_row()
        self._weights = layout_of(self.lent_state())
        self._gradients = layout_of(self.lent_parameters())
        self.label_type = torch.int64
        if codecs.activations != catalog.NO_CODEC:
            self.label_type = torch.uint8 if network.classes <= 256 else torch.int32
        # The node's ReLU would discard those anyway, if the back end sees the very same zeros.
        is_unaltered = self.up.is_exact and not self.noise and network.sends_relu_output
        self.drops_dead_gradients = is_unaltered and codecs.gradients != catalog.NO_CODEC

    def lent_state(self) -> Tensors:
        return {f"lent/{name}": tensor for name, tensor in self._lent.state_dict().items()}

    def lent_parameters(self) -> Tensors:
        return {f"lent/{name}": tensor for name, tensor in trainable(self._lent).items()}

    def batch_layout(self, rows: int) -> Layout:
        labels = Spec(self.label_type, (rows,))
        return {"activations": self._spec(rows), "labels": labels, **self._weights}

    def answer_layout(self, rows: int) -> Layout:
        return {"gradients": self._spec(rows), **self._gradients}

    def batches_in_flight(self) -> int | None:
        """How many the back end invites at a time. None if every node may send when it is ready."""
        fit = IN_FLIGHT_BYTES // size_in_bytes(self.batch_layout(self._experiment.train.batch_size))
        return max(fit, 2) if fit < self._experiment.node_count else None

    def _spec(self, rows: int) -> Spec:
        return Spec(self._row.dtype, (rows, *self._row.shape))
