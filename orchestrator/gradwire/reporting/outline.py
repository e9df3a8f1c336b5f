"""The order of a report's sections."""

from gradwire.reporting.blocks import Block, Section
from gradwire.reporting.sections import classes, costs, inputs, network, rounds, threats
from gradwire.reporting.sections.compression import compression
from gradwire.reporting.sections.convergence import convergence
from gradwire.reporting.sections.scores import scores
from gradwire.reporting.study import Group, Scenario, Study

MOST_UNFOLDED = 4  # scenarios
MOST_DETAILED = 36  # groups. Past that, only the runs' own reports have their details


def outline(study: Study) -> Section:
    blocks: list[Block | None]
    spent = [costs.traffic(study), costs.computation(study), costs.faults(study)]
    asked = [
        compression(study),
        threats.poisoning(study),
        threats.privacy(study),
        threats.disclosure(study),
    ]
    if len(study.scenarios) == 1:
        curves, *details = _of_scenario(study, study.scenarios[0])
        blocks = [scores(study), *asked, curves, *spent, *details]
    else:
        folded = len(study.scenarios) > MOST_UNFOLDED
        each = [
            Section(
                one.title or "With none of the axes",
                _of_scenario(study, one),
                folded=folded,
                scope=one.name,
            )
            for one in study.scenarios
        ]
        blocks = [*asked, scores(study), *spent]
        blocks += [Section("Scenario by scenario", each)] if folded else each
    return Section("", [*blocks, inputs.data(study), inputs.settings(study), inputs.runs(study)])


def _of_scenario(study: Study, scenario: Scenario) -> list[Section]:
    figures = [
        *convergence(scenario),
        costs.accuracy_against_traffic(scenario),
        costs.bytes_per_round(scenario),
        costs.where_time_went(scenario),
    ]
    curves = Section("Convergence and cost", figures)
    shards = classes.classes_per_node(scenario)
    if study.lone_run:
        [group] = scenario.groups
        by_class = Section("Classes", [*_of_classes(group), shards])
        return [curves, by_class, Section("Participants", _of_participants(group))]
    detailed = scenario.groups if len(study.groups) <= MOST_DETAILED else []
    each = (
        Section(
            f"{group.name}, seed {group.example.seed}",
            [*_of_classes(group), *_of_participants(group)],
            folded=True,
            scope=group.name,
        )
        for group in detailed
    )
    by_class = Section("Classes", [classes.f1_by_class(scenario), shards])
    return [curves, by_class, Section("In detail", each)]


def _of_classes(group: Group) -> list[Block | None]:
    run = group.example
    return [classes.per_site(run), classes.per_class(group), classes.confusion(run)]


def _of_participants(group: Group) -> list[Block | None]:
    run = group.example
    return [
        network.traffic_graph(run, group.style.colour),
        rounds.who_was_out(run),
        rounds.time_by_round(run),
        Section("Events", [rounds.events(run)], folded=True),
        Section("Links", [network.busiest_links(run)], folded=True),
    ]
