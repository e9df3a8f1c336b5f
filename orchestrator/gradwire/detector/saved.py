"""What a run's folder says about its model. Nothing is unpickled, or executed without consent."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

from gradwire.results import folders
from gradwire.results.plugins import check_trusted
from gradwire.results.reading import Run
from gradwire.results.stored import read_versioned, reading
from gradwire.settings.layers import Layers
from gradwire_core.data.names import listed, numbered_columns
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment

RunLike = Run | str | PathLike[str]
Files = Sequence[str | PathLike[str]]


@dataclass(frozen=True)
class SavedModel:
    experiment: Experiment
    encoder: dict[str, Any]
    name: str
    weights: Path
    summary: dict[str, Any]

    @classmethod
    def find(cls, run: RunLike, name: str | None, allowed: Files = ()) -> Self:
        """The named model, or else the one that the run saved as its best."""
        from gradwire_core.data.encoder import FORMAT, verify

        folder = run.folder if isinstance(run, Run) else Path(run)
        if (folder / folders.RESULTS).is_file():
            raise InputError(f"{folder} holds several runs: name the folder of one of them")
        summary = Run(folder).summary
        with reading(folder / folders.SUMMARY):
            names, best = summary["model"]["final_models"], summary["model"]["saved"]
        if not (folder / folders.ENCODER).is_file():
            raise InputError(f"{folder} is not a whole run folder: it lacks {folders.ENCODER}")
        with reading(folder / folders.ENCODER):
            verify(encoder := read_versioned(folder / folders.ENCODER, FORMAT))
        if not names:
            raise InputError(f"the run in {folder} ended before it had a model")
        if name and name not in names:
            raise InputError(f"--model: the run has no model {name!r}, only {listed(names)}")
        is_best = name in (None, "", best)
        weights = folders.MODEL if is_best else f"{folders.MODELS}/{name}.safetensors"
        experiment = Layers.parse([folder / folders.EXPERIMENT]).without_data().experiment()
        if plugin := experiment.plugins().get("model.name"):
            check_trusted(plugin.file, [*map(Path, allowed)])
        return cls(experiment, encoder, name or best, folder / weights, summary)

    @property
    def classes(self) -> list[str]:
        return list(self.encoder["classes"])

    @property
    def headers(self) -> list[list[str]]:
        """If the run's file had no header: its columns' names, with the label and without."""
        label, names = self.encoder["label"], list(self.experiment.data.columns)
        if not names:
            used = len(self.encoder["numbers"]["columns"]) + len(self.encoder["categories"])
            names = numbered_columns(used + len(self.summary["data"]["dropped_columns"]) + 1)
        return [names, [name for name in names if name != label]] if label in names else []

    def notes(self) -> list[str]:
        """What a user should know about the choice."""
        notes, models = [], self.summary["model"]
        if len(models["final_models"]) > 1 and self.name == models["saved"]:
            notes.append(
                f"Of the run's {len(models['final_models'])} models this is {self.name}, which had "
                "the lowest validation loss. --model picks another."
            )
        if self.summary["status"] != "completed":
            notes.append(f"The run did not complete: this is its model of round {models['round']}.")
        return notes
