"""A run's own copies of its plug-ins, so that it stands alone and an edit cannot reach into it."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from gradwire.results import durable, folders
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.plugins import sha256_of, source_of


def names_of_copies(experiment: Experiment) -> dict[Path, str]:
    files = experiment.plugin_files()
    namesakes = Counter(file.name for file in files)
    return {
        file: file.name if namesakes[file.name] == 1 else f"{sha256_of(file)[:8]}-{file.name}"
        for file in files
    }


def keep_copies(experiment: Experiment, run: Path) -> Experiment:
    """Returns the experiment that uses them."""
    copies = {
        file: run / folders.PLUGINS / name for file, name in names_of_copies(experiment).items()
    }
    for file, copy in copies.items():
        copy.parent.mkdir(exist_ok=True)
        if copy.resolve() != file.resolve():
            durable.replace(copy, source_of(file))
            copy.chmod(0o644)  # containers read it as another user
        with suppress(OSError):  # it will then have to be allowed again
            _mark_of(copy).parent.mkdir(parents=True, exist_ok=True)
            _mark_of(copy).touch()
    return experiment.with_plugins_at(copies)


def check_trusted(file: Path, allowed: Collection[Path]) -> None:
    """A run folder may come from anyone. Its code runs only if this user has run it, or says so."""
    if not (_mark_of(file).exists() or sha256_of(file) in map(sha256_of, allowed)):
        raise InputError(
            f"this run's model is the program {file}, which you have never trained with here. "
            "Read it, and pass it as --allow-plugin to run it"
        )


def _mark_of(file: Path) -> Path:
    return user_state_path("gradwire") / "plugins" / sha256_of(file)
