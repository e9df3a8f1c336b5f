"""What the hand-off and the codecs save, and what they cost in accuracy."""

from gradwire.reporting import measures, palette
from gradwire.reporting.blocks import Cell, Figure, Section, Table
from gradwire.reporting.families import Family, families
from gradwire.reporting.sections import rows
from gradwire.reporting.sections.costs import against_traffic
from gradwire.reporting.spread import Spread
from gradwire.reporting.study import Group, Study

SETTINGS = ("compression.", "model.handoff")


def compression(study: Study) -> Section | None:
    compared = [family for family in families(study, SETTINGS) if len(family.members) > 1]
    if not compared:
        return None
    table = [
        {"setting": family.title, "protocol": name} | _figures(group, family)
        for family in compared
        for name, group in family.members.items()
    ]
    caption = "Each protocol beside the same runs with no codec and no hand-off. Points are "
    caption += f"hundredths of accuracy.{rows.over_seeds(study.groups)}"
    blocks = [*map(_figure, compared), Table("compression", caption, table, 2, ["setting"])]
    return Section("Compression", blocks)


def _figures(group: Group, family: Family) -> dict[str, Cell | str | None]:
    wire = measures.BYTES[measures.wire_bytes(family.members.values())]
    own, plain = wire.of(group), family.plain and wire.of(family.plain)
    gain = plain.mean / own.mean if own and own.mean and plain else None
    return {
        wire.title: rows.measured(wire, group),
        "times fewer": Cell(f"{gain:,.{1 if gain < 100 else 0}f}", Spread(gain)) if gain else None,
        measures.ACCURACY.title: rows.measured(measures.ACCURACY, group),
        "change in points": rows.points_from(family.plain, group),
        measures.MACRO_F1.title: rows.measured(measures.MACRO_F1, group),
    }


def _figure(family: Family) -> Figure | None:
    series = {
        name: (group, palette.one_of_many(number))
        for number, (name, group) in enumerate(family.members.items())
    }
    return against_traffic(series, f"compression of {family.title}", f" in {family.title}")
