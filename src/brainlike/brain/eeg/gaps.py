"""How a lab states which trials or triggers are missing from the other side."""

import re
from typing import Any

from ...core.errors import InputError

Gaps = list[str]
"""`start`, `end`, or numbers and ranges such as `17` and `100-120`, counted from 1."""


def as_gaps(value: Any) -> Gaps:
    listed = [value] if isinstance(value, str | int) or not hasattr(value, "__iter__") else value
    gaps = [part.strip() for one in listed for part in str(one).split(",")]
    for gap in gaps:
        match = re.fullmatch(r"start|end|([1-9]\d*)(?:-([1-9]\d*))?", gap)
        if not match or (match[2] and int(match[2]) < int(match[1])):
            raise InputError(f"give 'start', 'end', or numbers from 1 and ranges such as '5-9'; got {gap!r}.")
    return gaps
