"""`plan`: the bytes, FLOPs and time to expect of each framework, cut and hand-off."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gradwire.conducting.display import Display, describe_data
from gradwire.results.headline import MISSING, duration, scaled
from gradwire.settings.layers import Argument, Layers
from gradwire.words import aligned
from gradwire_core.data.prepare import prepare
from gradwire_core.errors import InputError
from gradwire_core.frameworks import FRAMEWORKS
from gradwire_core.schema.model import ModelSettings
from gradwire_core.schema.network import NetworkSettings
from gradwire_core.schema.units import parse_count

if TYPE_CHECKING:
    import pandas as pd

    from gradwire.estimates.options import Option
    from gradwire.jobs.job import Job


def plan(
    *arguments: Argument,
    node_flops: float | str | None = None,
    quiet: bool = False,
    **settings: Any,
) -> "pd.DataFrame":
    """What `run` would cost, with a row for each framework, cut and hand-off. Nothing is trained.

    An override of `framework`, `model.cut` or `model.handoff` narrows the table. `recommended`
    marks the cheapest row within `node_flops`, a budget of forward FLOPs per row.
    """
    layers, display = Layers.parse([*arguments, settings]), Display(quiet)
    budget = None if node_flops is None else parse_count(node_flops, "--node-flops")
    any_cut, any_handoff = (name not in layers.overrides for name in ("model.cut", "model.handoff"))
    chosen = ModelSettings(handoff=None if any_handoff else str(layers.overrides["model.handoff"]))
    # A hand-off need not suit the default cut, only some cut.
    jobs, refusals = _jobs(layers.overridden({"model.handoff": None}))
    import pandas as pd

    from gradwire.estimates.options import ANY, options_for
    from gradwire.estimates.pace import Pace

    experiments, pace = [job.experiment for job in jobs], Pace()
    handoff = ANY if any_handoff else chosen.handoff
    options = [option for job in jobs for option in options_for(job, pace, any_cut, handoff)]
    is_shaped = any(experiment.network != NetworkSettings() for experiment in experiments)
    best = _cheapest(options, budget, is_shaped)

    display.say(*dict.fromkeys(line for job in jobs for line in describe_data(job)), *refusals, "")
    cells = [_cells(option) for option in options]
    display.say(*aligned([list(cells[0]), *(list(row.values()) for row in cells)], left=3))
    links = (
        "over the configured links" if is_shaped else "with no link limits (see network.profile)"
    )
    display.say("", f"Times are of the rounds alone, on this machine, {links}.")
    if any(experiment.may_send_less for experiment in experiments):
        display.say("These are upper bounds: lossless sends less, and patience may stop a run.")
    display.say(*_advice(best, budget, is_shaped))
    return pd.DataFrame(options).assign(recommended=[option is best for option in options])


def _jobs(layers: Layers) -> tuple[list["Job"], list[str]]:
    """A framework that cannot take the settings is left out, unless none can."""
    jobs, refusals = [], {}
    for framework in [None] if "framework" in layers.overrides else FRAMEWORKS:
        try:
            experiment = layers.with_nodes_from_data(framework).experiment(framework)
            dataset = prepare(*experiment.data_choice)
            from gradwire.jobs.job import Job  # only now, so that bad input does not wait for torch

            jobs.append(Job.dealing(experiment, dataset))
        except InputError as refusal:
            refusals[framework] = refusal
    if not jobs:
        raise next(iter(refusals.values()))
    return jobs, [f"Left out {name}: {refusal}" for name, refusal in refusals.items()]


def _cheapest(options: list["Option"], budget: float | None, is_shaped: bool) -> "Option | None":
    affordable = (
        option
        for option in options
        if not FRAMEWORKS[option.framework].pooled
        and (budget is None or option.node_flops_per_row <= budget)
    )
    return min(affordable, key=lambda o: (is_shaped * o.seconds, o.payload_bytes), default=None)


def _cells(option: "Option") -> dict[str, str]:
    return {
        "framework": option.framework,
        "cut": option.cut or MISSING,
        "hand-off": option.handoff or MISSING,
        "node parameters": f"{option.node_parameters:,}",
        "node FLOPs a row": scaled(option.node_flops_per_row, "").strip(),
        "a round": scaled(option.payload_bytes_per_round, "B"),
        "in all": scaled(option.payload_bytes, "B"),
        "time": duration(option.seconds),
    }


def _advice(best: "Option | None", budget: float | None, is_shaped: bool) -> Iterator[str]:
    within = "" if budget is None else f" within {scaled(budget, 'FLOPs')} a row"
    if not best:
        yield f"No distributed framework in this table stays{within or ' to recommend'}."
        return
    chosen = {"framework": best.framework, "model.cut": best.cut, "model.handoff": best.handoff}
    settings = " ".join(f"{name}={value}" for name, value in chosen.items() if value)
    yield f"The {'fastest' if is_shaped else 'fewest bytes'}{within}: {settings}"
    yield "That says nothing about accuracy, which `gradwire compare` measures."
