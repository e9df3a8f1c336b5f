"""Groups that differ only in one family of settings, such as their codecs."""

from dataclasses import dataclass

from gradwire.reporting.conditions import conditions, defaults
from gradwire.reporting.study import FRAMEWORK, Group, Study, heaps, short_name


@dataclass(frozen=True)
class Family:
    title: str
    members: dict[str, Group]  # by what sets each apart
    plain: Group | None  # the one that leaves those settings alone


def families(study: Study, settings: tuple[str, ...]) -> list[Family]:
    """`settings` are the beginnings of names."""
    found = {group: conditions(group.example) for group in study.groups if group.completed}

    def otherwise(group: Group) -> tuple[str, frozenset[tuple[str, str]]]:
        rest = (item for item in found[group].items() if not item[0].startswith(settings))
        return group.example.framework, frozenset(rest)

    def is_plain(group: Group) -> bool:
        own = (item for item in found[group].items() if item[0].startswith(settings))
        return all(value == defaults()[name] for name, value in own)

    return [
        _named(study, groups, next(filter(is_plain, groups), None))
        for groups in heaps(found, otherwise)
    ]


def _named(study: Study, groups: list[Group], plain: Group | None) -> Family:
    def along(group: Group, axes: list[str]) -> list[str]:
        return [short_name(axis, group.values[axis]) for axis in axes if axis in group.values]

    varied = [a for a in study.axes if len({group.values.get(a) for group in groups}) > 1]
    shared = along(groups[0], [axis for axis in study.axes if axis not in (*varied, FRAMEWORK)])
    members = {", ".join(along(group, varied)) or group.name: group for group in groups}
    return Family(", ".join([groups[0].example.framework, *shared]), members, plain)
