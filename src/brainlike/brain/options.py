"""What the settings of EEG and fMRI share."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainValidator, PositiveFloat, ValidationError

from ..core.errors import InputError, suggestion
from ..core.labels import as_labels, check_unique


def off(value: Any) -> Any:
    return None if value is False else value


def listed_names(value: Any) -> list[str] | None:
    if value is None or value is False:
        return None
    names = list(as_labels([value] if type(value) in (str, int) else value, "names"))
    if not names:
        raise InputError("names nothing; give at least one name.")
    check_unique(names, "names")
    return names


Names = Annotated[list[str] | None, PlainValidator(listed_names)]
Amount = Annotated[PositiveFloat | None, BeforeValidator(off)]


class Options(BaseModel):
    """Settings that a study file or keyword arguments state."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """From keyword arguments, with the first fault as an InputError."""
        for name in options:
            if name not in cls.model_fields:
                raise InputError(f"There is no setting {name!r}. {suggestion(name, cls.model_fields)}")
        try:
            return cls(**options)
        except ValidationError as error:
            fault = error.errors()[0]
            text = fault.get("ctx", {}).get("error") or f"{fault['msg']}; got {fault['input']!r}."
            raise InputError(": ".join(map(str, [*fault["loc"][:1], text]))) from None
