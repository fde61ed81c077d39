"""Print the speed table. Name parts of it, such as `rdms fits`, to run only those."""

import importlib
import sys
from pathlib import Path

from timing import Row

if __name__ == "__main__":
    parts = sys.argv[1:] or sorted(
        path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
    )
    print(Row.HEADER)
    for part in parts:
        for row in importlib.import_module(f"bench_{part}").rows():
            print(row, flush=True)
