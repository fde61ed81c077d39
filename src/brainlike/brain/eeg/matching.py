"""Which trigger belongs to which row of the log. A guess only ever appears in an error."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...core.errors import InputError, listing
from ...core.tables import Table, read_table
from .events import Events, code
from .gaps import Gaps
from .settings import Preprocessing

# An interval may differ between the two clocks by a few frames, and by their drift.
_SLACK_SECONDS, _DRIFT = 0.05, 1e-3
_CONTEXT = 6


@dataclass(frozen=True)
class Match:
    table: Table
    """Every trial, lost ones too."""
    rows: np.ndarray
    """Those that have an event."""
    events: np.ndarray
    """Which event, for each of those rows."""
    notes: list[str]


def match_log(
    events: Events, log: Table | None, rate: float, settings: Preprocessing, lost: Gaps, extra: Gaps
) -> Match:
    """`lost` are the log's rows that have no trigger, and `extra` the triggers that have no row."""
    found = np.array([code(name) for name in events.names], object)
    logged = None if log is None else logged_codes(log, settings)
    chosen = _of_trials(events, found, logged, settings)
    if log is None:
        if lost or settings.onset or {"start", "end"} & set(extra):
            raise InputError("lost, onset, and 'start' or 'end' as extra, refer to a log, and there is none.")
        chosen = chosen[_remaining(len(chosen), extra, "extra", "triggers")]
        table = events.table.rows(chosen) if events.table else table_of_events(events.names[chosen])
        seen = {*found, *(table.text("trial_type", optional=True) if "trial_type" in table else ())}
        unseen = [name for name in settings.triggers or () if seen.isdisjoint({name, code(name)})]
        notes = [f"No event has the trigger {listing(unseen)}."] if unseen else []
        return Match(table, np.arange(len(chosen)), chosen, notes)

    rows = _remaining(len(log), lost, "lost", "rows in the log")
    kept = _remaining(len(chosen), extra, "extra", "triggers")
    if sum(gap in ("start", "end") for gap in lost + extra) > 1:
        raise InputError("only one 'start' or 'end' can be worked out; give the others as numbers.")
    rows, kept = _trimmed(rows, len(kept), lost, "lost"), _trimmed(kept, len(rows), extra, "extra")
    sides = _Sides(log, rows, kept, events.samples[chosen[kept]] / rate, found[chosen[kept]], logged)
    sides.check_codes()
    if settings.onset:
        sides.check_intervals(log.rows(rows).numbers(settings.onset), events.breaks / rate)
    if len(rows) != len(kept):
        raise sides.error(min(len(rows), len(kept)), "one of them ends" if sides.telling else "")
    notes = [] if sides.telling or settings.onset else [UNCHECKED]
    if sides.telling and not settings.onset and sides.gap_could_slide():
        notes.append(UNCONFIRMED)
    if len(kept) < len(chosen):
        notes.append(f"Triggers left out as extra: {len(chosen) - len(kept)}.")
    return Match(log, rows, chosen[kept], notes)


UNCONFIRMED = (
    "The codes cannot confirm which trials were lost, since neighbours share them; times (onset) could."
)
UNCHECKED = (
    "Only the number of trials was checked against the log, since neither differing codes (trigger) nor "
    "times (onset) were there to check their order."
)


def table_of_events(names: np.ndarray) -> Table:
    return replace(read_table(pd.DataFrame({"event": names}, range(1, len(names) + 1))), source="its events")


def trial_rows(log: Table, settings: Preprocessing) -> np.ndarray:
    """Programs such as PsychoPy also write rows for instructions and breaks, with no code and no onset."""
    columns = [name for name in (_code_column(log, settings), settings.onset) if name]
    filled = [[bool(text) for text in log.text(name, optional=True)] for name in columns]
    if columns and len(log) and not np.any(filled):
        raise InputError(f"{log.source}: column {log.name(columns[0])!r} is empty.")
    return np.flatnonzero(np.any(filled, 0)) if columns else np.arange(len(log))


def logged_codes(log: Table, settings: Preprocessing) -> np.ndarray | None:
    column = _code_column(log, settings)
    return None if column is None else np.array([code(name) for name in log.text(column)], object)


def _code_column(log: Table, settings: Preprocessing) -> str | None:
    return None if settings.trigger == "trigger" and "trigger" not in log else settings.trigger


def _of_trials(
    events: Events, found: np.ndarray, logged: np.ndarray | None, settings: Preprocessing
) -> np.ndarray:
    wanted = (
        set(map(code, settings.triggers)) if settings.triggers else None if logged is None else set(logged)
    )
    chosen = np.array([wanted is None or name in wanted for name in found], bool)
    kinds = list(found)
    if settings.triggers and events.table and "trial_type" in events.table:
        kinds += (types := events.table.text("trial_type", optional=True))
        chosen |= np.isin(types, settings.triggers)
    if not chosen.any():
        counts = ", ".join(f"{name!r} x {count}" for name, count in Counter(kinds).most_common(12))
        sought = f" with the codes {listing(sorted(wanted))}" if wanted else ""
        raise InputError(f"has no events{sought}; its events are: {counts or 'none'}.")
    return np.flatnonzero(chosen)


def _remaining(count: int, gaps: Gaps, key: str, what: str) -> np.ndarray:
    kept = np.ones(count, bool)
    for gap in gaps:
        if gap[0].isdigit():
            first, last = int(gap.split("-")[0]), int(gap.split("-")[-1])
            if last > count:
                raise InputError(f"{key} names {gap}, but there are only {count} {what}.")
            kept[first - 1 : last] = False
    if not kept.any():
        raise InputError(f"no {what} are left.")
    return np.flatnonzero(kept)


def _trimmed(positions: np.ndarray, count: int, gaps: Gaps, key: str) -> np.ndarray:
    if not {"start", "end"} & set(gaps):
        return positions
    if len(positions) < count:
        other = "more triggers than rows" if key == "lost" else "more rows than triggers"
        raise InputError(f"{key} names its start or end, but there are {other} ({count}, {len(positions)}).")
    return positions[-count:] if "start" in gaps else positions[:count]


@dataclass(frozen=True)
class _Sides:
    """The rows and the triggers that should pair up in order."""

    log: Table
    rows: np.ndarray
    triggers: np.ndarray
    seconds: np.ndarray
    found: np.ndarray
    logged: np.ndarray | None

    @property
    def telling(self) -> bool:
        return self.logged is not None and len(set(self.logged)) > 1

    def gap_could_slide(self) -> bool:
        """Whether the codes would agree just as well if a run of lost rows lay one row earlier or later."""
        codes, edges = (
            np.hstack([["before"], np.asarray(self.logged), ["after"]]),
            np.r_[0, self.rows + 1, len(self.log) + 1],
        )
        gaps = np.flatnonzero(np.diff(edges) > 1)
        last, resumed = edges[gaps], edges[gaps + 1]
        return bool(np.any((codes[last] == codes[resumed - 1]) | (codes[resumed] == codes[last + 1])))

    def check_codes(self) -> None:
        if self.logged is not None:
            count = min(len(self.rows), len(self.triggers))
            differ = np.flatnonzero(self.logged[self.rows[:count]] != self.found[:count])
            if len(differ):
                at = int(differ[0])
                expected, found = (
                    " ".join(one[at : at + _CONTEXT]) for one in (self.logged[self.rows], self.found)
                )
                raise self.error(at, f"the log goes on with {expected}, the recording with {found}")

    def check_intervals(self, logged: np.ndarray, breaks: np.ndarray) -> None:
        count = min(len(self.rows), len(self.triggers))
        expected, found = np.diff(logged[:count]), np.diff(self.seconds[:count])
        paused = np.diff(np.searchsorted(breaks, self.seconds[:count], "right")) > 0
        restarted = expected < 0  # Some logs start their clock again in each block.
        differ = (np.abs(expected - found) > _SLACK_SECONDS + _DRIFT * found) & ~paused & ~restarted
        if differ.any():
            at = int(differ.argmax())
            raise self.error(
                at + 1, f"the log has an interval of {expected[at]:.3f} s, the recording {found[at]:.3f} s"
            )

    def error(self, at: int, how: str) -> InputError:
        counts = f"has {len(self.triggers)} triggers of trials, and {self.log.source} {len(self.rows)} trials"
        places = [f"trial {self.rows[at] + 1} of the log"] if at < len(self.rows) else []
        if at < len(self.triggers):
            places.append(f"trigger {self.triggers[at] + 1} ({self.seconds[at]:.1f} s)")
        where = f"they part at {' and '.join(places)}, where {how}"
        if not how:
            longest = int(np.diff(self.seconds, prepend=0).argmax())
            where = (
                "neither codes (trigger) nor times (onset) tell where they part, but the longest pause is "
                f"before trigger {self.triggers[longest] + 1} ({self.seconds[longest]:.1f} s)"
            )
        return InputError(f"{counts}; {where}. {self._advice(at)}")

    def _advice(self, at: int) -> str:
        if self.logged is not None and self.telling:
            logged, found = list(self.logged[self.rows]), list(self.found)
            surplus = abs(len(logged) - len(found))
            is_lost = len(logged) > len(found)
            longer, shorter, numbers = (
                (logged, found, self.rows) if is_lost else (found, logged, self.triggers)
            )
            key = "lost" if is_lost else "extra"
            if surplus and longer[surplus:] == shorter and longer[:-surplus] != shorter:
                return f"The codes would agree with {key} = 'start'; state that if it is what happened."
            if surplus and longer[at + surplus :] == shorter[at:]:
                earliest = at  # Equal codes let the gap slide.
                while earliest and longer[earliest - 1] == longer[earliest + surplus - 1]:
                    earliest -= 1
                span = "-".join(dict.fromkeys(str(numbers[one] + 1) for one in (at, at + surplus - 1)))
                doubt = f", or with as many from {numbers[earliest] + 1} on" if earliest < at else ""
                return f"The codes would agree with {key} = '{span}'{doubt}; state what happened."
        return (
            "State rows without a trigger as lost, triggers without a row as extra, or the trials' triggers."
        )
