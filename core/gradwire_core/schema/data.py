"""Which rows and columns a run uses, and how they are dealt."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from gradwire_core import catalog
from gradwire_core.schema.base import OneOf, Settings

Members = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda names: [names] if isinstance(names, str | int) else names),
]


class DataSettings(Settings):
    path: Path | None = Field(None, description="A file, folder or glob. If null, synthetic flows.")
    test_path: Path | None = Field(
        None, description="Files of test rows, in place of `data.test`. A folder may show its own."
    )
    columns: tuple[str, ...] = Field((), description="Names for a file that has no header.")
    rows: int = Field(12_000, ge=10, le=20_000_000, description="How many synthetic flows to make.")
    label: str | None = Field(None, description="The column to predict. If null, it is recognised.")
    task: Literal["multiclass", "binary"] = Field(
        "multiclass", description="`binary` tells the benign class from all the others."
    )
    benign: str | None = Field(
        None, description="The class that is no attack. If null, it is recognised."
    )
    families: dict[str, Members] = Field(
        {}, description="Labels to merge, as in `{DoS: [Hulk, Slow*]}`. The others stay."
    )
    keep: tuple[str, ...] = Field((), description="Columns to use although they would be dropped.")
    drop: tuple[str, ...] = Field((), description="Further columns to leave out.")
    sample: float = Field(1, gt=0, le=1, description="The stratified share of the rows to use.")
    duplicates: Literal["drop", "keep"] = Field(
        "drop", description="Whether rows equal in features and label are reduced to one."
    )
    incomplete: Literal["fill", "drop"] = Field(
        "fill", description="What becomes of rows with an empty or infinite number."
    )
    test: float = Field(0.2, gt=0, lt=1, description="The share of the rows kept for the test.")
    validation: float = Field(
        0.1, gt=0, lt=1, description="The share of the other rows kept for validation."
    )
    time_column: str | None = Field(
        None, description="Train on the earliest rows by this column, and test on the latest."
    )
    time_format: str | None = Field(
        None, description="Its format, such as `%d/%m/%Y %H:%M`. If null, it is recognised."
    )
    scaler: Literal["log", "minmax", "zscore"] = Field(
        "log", description="`log` is a signed logarithm and then a z-score, for heavy tails."
    )
    oversample: bool = Field(False, description="Repeat training rows until the classes are equal.")
    partition: Annotated[str, OneOf(catalog.PARTITIONS)] = Field(
        "iid", description="How the training rows are dealt to the nodes."
    )
    alpha: float = Field(0.3, gt=0, description="The concentration of the `dirichlet` partition.")
    node_column: str | None = Field(
        None, description="In the `column` partition, each value of this column is a node."
    )

    def __hash__(self) -> int:
        return hash(self.model_dump_json())  # pydantic's own cannot hash `families`
