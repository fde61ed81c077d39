"""What the check of `table_plan` runs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ..core.errors import InputError
from ..core.tables import MissingColumn, Table, read_table


def missing_columns(
    source: str, files: Sequence[Path], wanted: Mapping[str, str], columns: Sequence[str] | None
) -> list[str]:
    """One line for each key whose column some of the files lack."""
    faults: dict[str, list[str]] = {}
    for file in files:
        with suppress(InputError):
            if not (table := _table_of(source, file, columns)):
                continue
            for key, column in wanted.items():
                try:
                    table.name(column)
                except MissingColumn as error:
                    faults.setdefault(key, []).append(str(error))
    return [
        f"{key}: {first}" + f" {len(others)} more of the {len(files)} tables lack it." * bool(others)
        for key, (first, *others) in faults.items()
    ]


def _table_of(source: str, file: Path, columns: Sequence[str] | None) -> Table | None:
    """None where the columns cannot be known without the participant's own settings."""
    if source == "epochs":
        from ..brain.recordings import epochs_table, read_epochs

        return epochs_table(read_epochs(file), file, None)
    if source == "raw":
        from ..brain.eeg.bids import sidecar

        return read_table(events) if (events := sidecar(file, "events")) else None
    if source == "bold":
        from ..brain.fmri.bids import events_of

        return read_table(events) if (events := events_of(file)) else None
    return None if ".prt" in map(str.lower, file.suffixes) else read_table(file, columns=columns)
