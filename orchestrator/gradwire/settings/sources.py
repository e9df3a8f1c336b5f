"""Settings as people write them: a YAML file, a packaged experiment, or key=value."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from gradwire.settings.documents import anchored, packaged_in, parse_yaml, read_yaml
from gradwire.settings.migrations import migrated
from gradwire_core import catalog
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.plugins import Plugin
from gradwire_core.schema.base import Settings

Flat = dict[str, Any]  # by dotted name

PACKAGED = packaged_in(Path(__file__).with_name("experiments"))
SECTIONS = {"per_framework", *(name for name, value in Experiment() if isinstance(value, Settings))}
BY_NODE = "network.nodes"  # its entries are settings too, so that they can be overridden one by one
SETTINGS = dict(Experiment.fields_by_dotted_name())
PATHS = {name for name, field in SETTINGS.items() if Path in get_args(field.annotation)}
LISTS_OF_NAMES = {name for name, field in SETTINGS.items() if field.annotation == tuple[str, ...]}


def read_experiment(name: Path) -> Flat:
    path, settings = read_yaml(name, PACKAGED, "experiment")
    if settings is None:
        raise InputError(f"{name} is empty: write settings in it, or leave it out for the defaults")
    if not isinstance(settings, dict):
        raise InputError(f"{name} holds no settings. If it is data, pass it as data.path={name}")
    if {"grid", "seeds"} & settings.keys():
        raise InputError(f"{name} describes a campaign: use `gradwire campaign {name}`")
    return migrated(flatten(settings, path.parent))


def read_override(text: str) -> Flat:
    key, _, value = text.partition("=")
    if value == "null" or value.startswith(("[", "{")):  # the schema converts all other text
        return flatten({key: parse_yaml(value, f"{text} cannot be read")})
    return flatten({key: value})


def flatten(settings: Mapping[str, Any], base: Path = Path(), prefix: str = "") -> Flat:
    """Spells out the shorthands, and anchors a relative path at `base`."""
    flat: Flat = {}
    for key, value in settings.items():
        name = f"{prefix}{key}".strip()
        setting = name.split(".", 2)[-1] if name.startswith("per_framework.") else name
        if isinstance(value, Mapping) and (setting not in SETTINGS or setting == BY_NODE):
            flat |= flatten(value, base, f"{name}.")
        elif value is None and setting in SECTIONS:
            pass  # all of its lines are commented out
        elif setting == "device":
            flat |= {f"{name}.nodes": value, f"{name}.backend": value}
        elif setting in PATHS and isinstance(value, str | Path) and value not in ("", "???"):
            flat[name] = anchored(base, value).absolute()
        elif setting in catalog.PLUGGABLE and (plugin := Plugin.named_by(value)):
            flat[name] = str(plugin._replace(file=anchored(base, plugin.file).absolute()))
        elif setting in LISTS_OF_NAMES and isinstance(value, str):
            flat[name] = value.split(",") if value else []
        else:
            flat[name] = value
    return flat
