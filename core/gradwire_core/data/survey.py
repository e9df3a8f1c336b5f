"""All that a site tells the coordinator about its file. It crosses a network, so it is checked."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from gradwire_core.data.limits import MAX_CATEGORIES, MAX_CLASSES, MAX_COLUMNS

Count = Annotated[int, Field(ge=0, le=10**10)]


class _Checked(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Number(_Checked):
    """Of a numeric column's training rows."""

    fill: float = Field(ge=-1e39, le=1e39)  # the median
    center: float = Field(ge=-1e39, le=1e39)  # the mean, or under min-max the least value
    spread: float = Field(ge=0, le=1e39)  # the standard deviation, or under min-max the range


class ClassRows(_Checked):
    train: Count  # before oversampling
    oversampled: Count
    validation: Count
    test: Count


class Survey(_Checked):
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    recognised_as: str | None
    label: str
    numbers: dict[str, Number] = Field(max_length=MAX_COLUMNS)
    categories: dict[str, Annotated[list[str], Field(max_length=MAX_CATEGORIES)]]
    classes: dict[str, ClassRows] = Field(min_length=1, max_length=MAX_CLASSES)
    dropped_columns: dict[str, str]
    dropped_rows: dict[str, Count]

    @model_validator(mode="after")
    def _has_rows_in_every_part(self) -> Self:
        if not all(
            sum(getattr(c, n) for c in self.classes.values()) for n in ClassRows.model_fields
        ):
            raise ValueError("a part has no rows")
        return self

    @property
    def train_rows(self) -> int:
        return sum(rows.train for rows in self.classes.values())

    def outline(self) -> str:
        return (
            f"{len(self.numbers)} numeric columns' statistics, "
            f"{sum(map(len, self.categories.values()))} categories' names, "
            f"and the counts of {len(self.classes)} classes of {self.label!r}"
        )
