"""Print docs/settings.md from the schema."""

import json
from collections.abc import Iterator
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from gradwire_core.experiment import Experiment
from gradwire_core.schema.base import OneOf

INTRODUCTION = """\
# Settings

<!-- Written by `make settings`. Change the schema, not this page. -->

An experiment is a YAML file of these settings, or a packaged one: `nids`, `beamforming` or `edge`.

```yaml
framework: splitfed
rounds: 100
data: {path: Combined.csv, partition: dirichlet}
aggregation: {every: 5}
per_framework:
  federated: {train: {local_epochs: 10}, aggregation: {every: 1}}
```

`key=value` on the command line overrides a setting by its dotted name. The command line wins over
`per_framework`, which wins over the rest of the file. `null` unsets a value, and lists are written
`[a, b]`. A relative path starts from the file's folder, or from the working folder when it
is an override.

An unknown key or an impossible value ends the command with status 2. A setting of yours that would
have no effect gets a warning before the run starts, even under `--quiet`. In a file, that is judged
only where it differs from the default.

| setting | default | allowed | meaning |
|---|---|---|---|"""

BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def rows() -> Iterator[str]:
    for name, field in Experiment.fields_by_dotted_name():
        shown = json.dumps(field.default).strip('"')
        yield f"| `{name}` | `{shown}` | {allowed(field)} | {field.description} |"


def allowed(field: FieldInfo) -> str:
    names = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    bounds = []
    for rule in field.metadata:
        names += (
            (*rule.names, *["file.py:name"] * rule.takes_plugins) if isinstance(rule, OneOf) else ()
        )
        bounds += [
            f"{sign} {getattr(rule, key)}" for key, sign in BOUNDS.items() if hasattr(rule, key)
        ]
    return ", ".join([*(f"`{name}`" for name in names), *bounds])


print(INTRODUCTION, *rows(), sep="\n")
