"""What all sections have in common."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, GetCoreSchemaHandler
from pydantic.fields import FieldInfo

from gradwire_core import catalog
from gradwire_core.plugins import Plugin


class OneOf:
    """The name of an entry in a table."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = names
        self.takes_plugins = any(names is table for table in catalog.PLUGGABLE.values())

    def __get_pydantic_core_schema__(self, source: type, handler: GetCoreSchemaHandler) -> Any:
        return handler.generate_schema(Annotated[source, AfterValidator(self._check)])

    def _check(self, name: str | None) -> str | None:
        if name is None or (self.takes_plugins and Plugin.named_by(name)):
            return name
        name = name.lower()
        if name in self.names:
            return name
        hint = "".join(f" (did you mean {n}?)" for n in get_close_matches(name, self.names, n=1))
        own = ", or your own as file.py:name" * self.takes_plugins
        raise ValueError(f"must be one of {', '.join(self.names)}{hint}{own}")


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )

    @classmethod
    def fields_by_dotted_name(cls) -> Iterator[tuple[str, FieldInfo]]:
        for name, field in cls.model_fields.items():
            if isinstance(field.default, Settings):
                for key, inner in field.default.fields_by_dotted_name():
                    yield f"{name}.{key}", inner
            else:
                yield name, field
