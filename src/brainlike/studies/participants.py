"""Who took part, and which files are whose."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import listing, suggestion
from ..core.file_patterns import FilePattern, original_of
from ..core.labels import as_label, natural_sorted
from .study_file import Study

ALONE = "1"
"""The participant of files whose names have no `{subject}`."""


@dataclass(frozen=True)
class Recording:
    """The files that belong together: one participant's, or those of one of their sessions or runs."""

    labels: dict[str, str]
    """Its `session` and `run`, where the file names have them."""
    files: dict[str, Path]


class Roster:
    """Finds participants' files, and keeps every gap as a problem so that no group shrinks unnoticed."""

    def __init__(self, study: Study, problems: list[str]) -> None:
        self._study, self._problems = study, problems
        self._found: dict[str, set[str]] = {}
        self.notes: list[str] = []
        """What the report should say about who has what."""

    def recordings(self, key: str, patterns: Mapping[str, FilePattern]) -> dict[str, list[Recording]]:
        """By participant. The first pattern is the data's; the others, such as tables, go with each match."""
        (main_name, main), *_ = patterns.items()
        for name, pattern in patterns.items():
            if extra := [field for field in pattern.fields if field not in main.fields]:
                self._problems.append(f"{key}.{name}: has {{{extra[0]}}}, which {main_name!r} does not have.")
                return {}
        matches = [labels for pattern in patterns.values() for labels in pattern.matches()]
        whole = {tuple(sorted(one.items())): one for one in matches if len(one) == len(main.fields)}
        by_subject: dict[str, list[dict[str, str]]] = {}
        for labels in whole.values() if main.fields else [{}]:
            by_subject.setdefault(as_label(labels.get("subject", ALONE)), []).append(labels)
        # Someone with a table or a mask but no data is missing, not absent.
        known = {as_label(one["subject"]) for one in matches if "subject" in one} | set(by_subject)
        found = {}
        for subject in self.included(key, known):
            if subject not in by_subject:
                self._missing(f"{key}.{main_name}", subject, main.filled({"subject": subject}))
            found[subject] = [
                self._recording(key, patterns, subject, one) for one in by_subject.get(subject, [])
            ]
        self._check_strays(f"{key}.{main_name}", main, found)
        self._note_gaps(key, found)
        return found

    def _check_strays(self, key: str, pattern: FilePattern, found: Mapping[str, list[Recording]]) -> None:
        for subject in found if self._study.participants is None else ():
            if fault := pattern.stray(subject, found):
                self._problems.append(
                    f"{key}: {fault}; change the pattern, or list everyone under participants."
                )
        for subject, recordings in found.items():
            runs = [one.labels["run"] for one in recordings if "run" in one.labels]
            for run in dict.fromkeys(runs):
                if twin := original_of(run, runs):
                    self._problems.append(
                        f"{key}: {pattern.filled({'subject': subject, 'run': run})} would be a run {run!r}, "
                        f"but looks like another file of run {twin}; move or rename it."
                    )

    def _note_gaps(self, key: str, found: Mapping[str, list[Recording]]) -> None:
        counts = {subject: len(recordings) for subject, recordings in found.items()}
        most = max(counts.values(), default=0)
        if fewer := [f"{subject} has {count}" for subject, count in counts.items() if count < most]:
            self.notes.append(f"{key}: participants have up to {most} files each, but {', '.join(fewer)}.")

    def _recording(
        self, key: str, patterns: Mapping[str, FilePattern], subject: str, labels: dict[str, str]
    ) -> Recording:
        files = {name: pattern.filled(labels) for name, pattern in patterns.items()}
        for name, path in files.items():
            if not path.is_file():
                self._missing(f"{key}.{name}", subject, path)
        return Recording({name: label for name, label in sorted(labels.items()) if name != "subject"}, files)

    def _missing(self, key: str, subject: str, path: Path) -> None:
        self._problems.append(
            f"{key}: participant {subject} has no file {path}; add it, or list them in [exclude]."
        )

    def included(self, key: str, found: Collection[str]) -> list[str]:
        """Those of `found` who are analysed, in natural order."""
        self._found.setdefault(key, set()).update(found)
        expected, excluded = self._study.participants, self._study.exclude
        if expected is not None:
            if absent := [one for one in expected if one not in found and one not in excluded]:
                self._problems.append(f"{key}: has no data of participant {listing(absent)}.")
            if unlisted := [one for one in found if one not in expected and one not in excluded]:
                self._problems.append(
                    f"{key}: has {listing(unlisted)}, in neither participants nor [exclude]."
                )
        kept = natural_sorted(one for one in found if one not in excluded)
        if not kept:
            self._problems.append(f"{key}: every participant is excluded.")
        return kept

    def is_excluded(self, subject: str) -> bool:
        return subject in self._study.exclude

    def check_exclusions(self) -> None:
        """Call it last. A misspelt exclusion would leave its participant in."""
        known = natural_sorted(set(self._study.participants or ()).union(*self._found.values()))
        for subject in self._study.exclude:
            if known and subject not in known:
                self._problems.append(
                    f"exclude.{subject}: there is no such participant. {suggestion(subject, known)}"
                )
                continue
            self._problems += [
                f"exclude.{subject}: {key} has a participant {other!r}, who would stay in. Exclude them too, "
                "or if they are someone else, analyse that entry in a study of its own."
                for key, found in self._found.items()
                for other in natural_sorted(found)
                if subject not in found and not self.is_excluded(other) and _plain(other) == _plain(subject)
            ]
            groups = {key: frozenset(found) for key, found in self._found.items() if subject in found}
            if len(set(groups.values())) > 1:
                self.notes.append(
                    f"Participant {subject} is excluded from each of {listing(groups)}, whose groups differ."
                )


def _plain(label: str) -> str:
    """One spelling for `sub-03`, `S03`, `03` and `3`."""
    return re.sub(r"^(s|sub|subj|subject|p|pp)?[-_ ]?0*(?=\d)", "", label.casefold())
