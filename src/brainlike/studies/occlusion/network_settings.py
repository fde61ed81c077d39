"""A network of an occlusion study, as its file names it."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from ...core.errors import InputError
from ..fields import File, Labels, as_list
from ..network_settings import NetworkSettings, network_table


class NetworkEntry(NetworkSettings):
    features_by_part: dict[str, File] | None = None
    """What `features` holds, where it is a table."""
    sections: dict[Literal["spatial encoder", "latent", "spatial decoder"], Labels] | None = None
    """An inpainter knows its own."""
    batch_statistics: PositiveInt | None = None
    control: bool = False
    """It takes part in the headline's controls only."""

    @model_validator(mode="after")
    def _fitting_keys(self) -> Self:
        if self.given("components", "tokens"):
            raise InputError("'components' is set for the whole study, and 'tokens' would leave no parts.")
        if self.features or self.features_by_part:
            needs = ("features", "name") if self.features_by_part else ()
            self.check_keys("features", needs, ("batch_statistics",))
        return super()._fitting_keys()  # type: ignore[operator]


def _entry(value: Any) -> Any:
    table = network_table(value)
    if isinstance(table, dict) and isinstance(files := table.get("features"), dict) and files:
        return table | {"features": next(iter(files.values())), "features_by_part": files}
    return table


NetworkEntries = Annotated[
    list[Annotated[NetworkEntry, BeforeValidator(_entry)]], BeforeValidator(as_list), Field(min_length=1)
]
