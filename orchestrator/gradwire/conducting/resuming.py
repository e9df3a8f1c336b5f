"""What an earlier run has left in a folder, and whether this one may continue it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gradwire.results import folders
from gradwire.results.checkpoints import Commit
from gradwire.results.reading import Run
from gradwire.settings.layers import Argument, Layers, Location
from gradwire.settings.sources import PATHS, Flat, flatten
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.plugins import sha256_of

if TYPE_CHECKING:
    from gradwire.jobs.job import Job


def layers_to_resume(arguments: Sequence[Argument], out: Location | None) -> Layers:
    """With no experiment named, the folder's own stands in, so nothing need be repeated."""
    if out is None:
        raise InputError("--resume needs --out: the folder of the run to continue")
    given, stored = Layers.parse(arguments), _stored_layers(Path(out))
    if not (stored or given.file or given.overrides):
        raise InputError(f"no run has begun in {out}: check --out, or repeat the first command")
    return given if given.file or not stored else Layers(stored.file, given.overrides)


@dataclass(frozen=True)
class Earlier:
    folder: Path
    experiment: Experiment | None
    commit: Commit | None
    summary: dict[str, Any]

    @classmethod
    def left_in(cls, folder: Path) -> "Earlier":
        stored = _stored_layers(folder)
        if stored and stored.asks_for_data():
            stored = stored.without_data()
        experiment = stored.experiment() if stored else None
        summary = Run(folder).summary if (folder / folders.SUMMARY).exists() else {}
        return cls(folder, experiment, Commit.of_run(folder), summary)

    def has_completed(self, experiment: Experiment) -> bool:
        is_as_long = self.experiment is not None and self.experiment.rounds == experiment.rounds
        return is_as_long and self.summary.get("status") == "completed"

    def check_settings(self, experiment: Experiment) -> None:
        """A file may have moved, so paths are left to `check_data`."""
        if not self.experiment:
            return
        before, now = _comparable(self.experiment), _comparable(experiment)
        may_differ = PATHS | ({"rounds"} if now["rounds"] > before["rounds"] else set())
        changes = [
            f"{name} was {_shown(before.get(name))} and is now {_shown(now.get(name))}"
            for name in now | before
            if now.get(name) != before.get(name) and name not in may_differ
        ]
        if changes:
            raise self._refusal(f"{'; '.join(changes)}. Only `rounds` may change, and only grow")
        has_begun = (self.folder / folders.ROUNDS).exists()
        if experiment.is_private and has_begun and not (self.folder / folders.PRIVACY).exists():
            raise self._refusal(f"without {folders.PRIVACY}, what its nodes have spent is unknown")

    def check_data(self, job: "Job") -> None:
        began_with = self.summary.get("data", {}).get("sha256")
        began_with = self.commit.data_sha256 if self.commit else began_with
        if began_with is None:
            return
        if began_with != job.description.sha256:
            raise self._refusal(
                f"the data has changed: {job.description.source} is not what it was"
            )
        encoder = json.loads((self.folder / folders.ENCODER).read_bytes())
        if (encoder["features"], encoder["classes"]) != (job.network.features, job.classes):
            raise self._refusal("this version of gradwire reads other features from the data")

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"the run in {self.folder} cannot be resumed: {cause}")


def _comparable(experiment: Experiment) -> Flat:
    """A plug-in goes by its content."""
    plugins = experiment.plugins().items()
    by_content = {name: f"{p.name} (SHA-256 {sha256_of(p.file)[:12]})" for name, p in plugins}
    return flatten(experiment.resolved()) | by_content


def _stored_layers(folder: Path) -> Layers | None:
    path = folder / folders.EXPERIMENT
    return Layers.parse([path]) if path.is_file() and path.stat().st_size else None


def _shown(value: object) -> str:
    return json.dumps(value, default=str).strip('"')
