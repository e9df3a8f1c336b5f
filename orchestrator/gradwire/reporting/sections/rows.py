"""The tables that have a row for each group."""

from collections.abc import Callable, Mapping, Sequence

from gradwire.reporting.blocks import Cell, Row, Table
from gradwire.reporting.measures import ACCURACY, Measure
from gradwire.reporting.spread import Spread
from gradwire.reporting.study import FRAMEWORK, Group, Study

Column = Measure | tuple[str, Callable[[Group], Cell | str | None]]


def by_group(study: Study, name: str, caption: str, columns: Sequence[Column]) -> Table:
    """One that has yet to complete a run gets an empty row, and one with nothing to say none."""
    labels = len(study.scenario_axes) + 1
    rows: list[Row] = []
    for scenario in study.scenarios:
        for group in scenario.groups:
            row: dict[str, Cell | str | None] = dict(place(study, scenario.values))
            row[study.compared] = named(study, group)
            for column in columns:
                if isinstance(column, Measure):
                    row[column.title] = measured(column, group)
                elif group.completed:
                    row[column[0]] = column[1](group)
            if not group.completed or any(list(row.values())[labels:]):
                rows.append(row)
    blocks_by = study.scenario_axes if len(study.rivals) > 1 else []
    return Table(name, caption + over_seeds(study.groups), rows, labels, blocks_by)


def place(study: Study, values: Mapping[str, str]) -> dict[str, str]:
    """The columns that say which scenario a row is from."""
    return {axis: values.get(axis, "") for axis in study.scenario_axes}


def named(study: Study, group: Group) -> Cell:
    text = group.name if study.compared == FRAMEWORK else group.values.get(study.compared, "")
    return Cell(text or group.name, colour=group.style.colour)


def measured(measure: Measure, group: Group) -> Cell | None:
    spread = measure.of(group)
    return Cell(measure.write(spread), spread) if spread else None


def points_from(baseline: Group | None, group: Group) -> Cell | None:
    """The change in mean accuracy, in hundredths."""
    before, after = baseline and ACCURACY.of(baseline), ACCURACY.of(group)
    if not (before and after) or baseline is group:
        return None
    change = 100 * (after.mean - before.mean)
    return Cell(f"{change:+.2f}", Spread(change))


def count(number: int) -> Cell:
    return Cell(f"{number:,}", Spread(number))


def over_seeds(groups: Sequence[Group]) -> str:
    several = any(len(group.completed) > 1 for group in groups)
    return " Mean ± standard deviation over seeds." if several else ""
