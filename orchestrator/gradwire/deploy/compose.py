"""The testbed as a Compose file: the standing one at the repository's root, or one experiment's."""

import glob
import json
import shlex
from functools import partial
from itertools import takewhile
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from gradwire.deploy.compose_entry import DATA, STANDING
from gradwire.deploy.confinement import (
    allowing_plugins,
    check_fits_image,
    data_paths,
    limits_of,
    plugins_inside,
)
from gradwire.deploy.image import DEFAULT_IMAGE, DOCKERFILE, checkout
from gradwire.settings.layers import Layers
from gradwire_core.addresses import DEFAULT_PORT
from gradwire_core.data.files import find_files
from gradwire_core.experiment import Experiment
from gradwire_core.frameworks import SERVERS

HERE = Path(__file__).parent
SERVER_PORTS = {name: port for port, name in enumerate(SERVERS, DEFAULT_PORT + 1)}

_as_json = partial(json.dumps, ensure_ascii=False)


def export(layers: Layers, image: str | None) -> str:
    has_settings = bool(layers.file or layers.overrides)
    experiment = layers.with_nodes_from_data().experiment() if has_settings else STANDING
    check_fits_image(experiment)
    sources = checkout() if has_settings or image else Path()
    # The last part stays as it is: a link's name may be all that tells the file's format.
    data = {key: path.parent.resolve() / path.name for key, path in data_paths(experiment).items()}
    plugins = plugins_inside(experiment)
    return _render(
        image=image or DEFAULT_IMAGE,
        context=None if image else sources,
        dockerfile=DOCKERFILE,
        monitoring=sources / "deploy" if sources else HERE / "monitoring",
        data=dict.fromkeys(map(_holder_of, data.values())),
        plugins=plugins,
        allowing_plugins=allowing_plugins(experiment),
        data_root=DATA,
        arguments=_arguments(experiment.with_plugins_at(plugins), data) if has_settings else [],
        servers={name: SERVER_PORTS[name] for name in experiment.parts.servers},
        nodes={n: limits_of(experiment, n) for n in experiment.participants if n not in SERVERS},
    )


def _arguments(experiment: Experiment, data: dict[str, Path]) -> list[str]:
    """Whole sections go as JSON, in which no column's name can be taken for a list or for null."""
    chosen = experiment.model_dump(mode="json", exclude_defaults=True, exclude={"limits"})
    for key, path in data.items():
        chosen["data"][key] = DATA + path.as_posix()
    return [
        f"{name}={_as_json(value) if isinstance(value, dict | list) else value}"
        for name, value in ({"framework": experiment.framework} | chosen).items()
    ]


def _holder_of(data: Path) -> Path:
    """The file or folder itself. For a glob, the folder in which it starts."""
    find_files(data)
    if data.exists():
        return data
    return Path(*takewhile(lambda part: glob.escape(part) == part, data.parts))


def _render(**values: object) -> str:
    jinja = Environment(
        trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    )
    jinja.filters |= {"text": _as_text, "word": _as_word}
    return jinja.from_string((HERE / "compose.yml.jinja").read_text("utf-8")).render(values)


def _as_text(value: object) -> str:
    """Quoted for YAML, and with no `$` that Compose would take for a variable."""
    return _as_json(str(value).replace("$", "$$"))


def _as_word(value: object) -> str:
    """Likewise, within a command line."""
    return shlex.quote(str(value)).replace("$", "$$")
