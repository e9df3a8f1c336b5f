"""An algorithm with a server of its own, which goes only part of the way to the nodes' mean."""

from gradwire_core.learning.fedavg import Algorithm, FedAvgNode, FedAvgServer


class CautiousServer(FedAvgServer):
    def combine(self, models):
        share = self.experiment.aggregation.server_lr or 0.5
        mean = super().combine(models)
        return {name: last + share * (mean[name] - last) for name, last in self.model.items()}


CAUTIOUS = Algorithm(FedAvgNode, CautiousServer)
