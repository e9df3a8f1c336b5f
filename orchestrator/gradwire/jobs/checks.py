"""What the settings alone cannot show to be wrong: it takes the model, or the graphs."""

from copy import deepcopy

from gradwire.settings.relevance import why_idle
from gradwire_core import catalog
from gradwire_core.compatibility import too_few
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import node_name
from gradwire_core.learning.fedavg import Update, algorithm_of
from gradwire_core.learning.schedule import plan_rounds
from gradwire_core.models.network import Network
from gradwire_core.tensors import layout_of


def check_without_rows(experiment: Experiment) -> None:
    """Refuse a wrong cut or graph now, rather than after people have joined their machines."""
    if experiment.data.test_path and not experiment.data.path:
        raise InputError(
            "data.test_path works only with data.path. A site that has a test file of its own "
            "joins with a folder, whose files are named for training and for testing"
        )
    if own_model := experiment.plugins().get("model.name"):
        own_model.load()  # it may be made for one width, which only the rows will tell
    else:
        Network.build(experiment, features=1, classes=2)
    next(plan_rounds(experiment))
    check_neighbourhoods(experiment)


def check_neighbourhoods(experiment: Experiment) -> None:
    if not experiment.parts.has_graph or experiment.fewest_updates == 1:
        return
    for plan in filter(lambda plan: plan.averages, plan_rounds(experiment)):
        for node in set(plan.active).difference(plan.victims):
            heard = 1 + len({*plan.neighbours[node]} - {*plan.victims})
            if heard < experiment.fewest_updates:
                raise InputError(
                    f"{too_few(experiment)}, and {node_name(node)} has {heard} in round "
                    f"{plan.number}, its own included: use a denser topology.kind, or clip"
                )


def try_own_algorithm(experiment: Experiment, network: Network) -> None:
    """One that cannot work is better found now than in the first round."""
    setting = "aggregation.algorithm"
    if setting not in experiment.plugins() or why_idle(setting, experiment):
        return
    with catalog.blamed(experiment.aggregation.algorithm):
        server = algorithm_of(experiment).server(deepcopy(network.front), experiment)
        layout, nodes = layout_of(server.broadcast()), experiment.node_count - experiment.nodes_out
        server.aggregate([Update(dict(server.broadcast()), 1, node) for node in range(nodes)])
        if layout_of(server.broadcast()) != layout:
            raise ValueError("it must keep the shape of every tensor")
