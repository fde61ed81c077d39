"""Where and with what a study runs. None of it changes a result."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from ...core.memory import parse_size
from ..fields import AnyPath, Section


def _size(text: str) -> str:
    parse_size(text)
    return text


Size = Annotated[str, AfterValidator(_size)]


class Slurm(Section):
    jobs: PositiveInt
    cores: PositiveInt = 4
    memory: Size = "16GB"
    walltime: Annotated[str, Field(pattern=r"^(\d+-)?\d+(:\d+){0,2}$")] = "04:00:00"
    partition: str | None = None
    account: str | None = None
    interface: str | None = None
    directives: list[str] = Field([])
    setup: list[str] = Field([])


class Execution(Section):
    workers: PositiveInt | None = None
    memory: Size | None = None
    cache: AnyPath | None = None
    scheduler: str | None = None
    slurm: Slurm | None = None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        self.at_most_one("workers", "scheduler", "slurm")
        return self
