"""Print the speed table. Name parts of it, such as `rdms fits`, to run only those.

Each part's duration goes to stderr. A part that fails does not stop the others, but sets the exit status.
"""

import importlib
import sys
import time
import traceback
from pathlib import Path

from timing import Row

if __name__ == "__main__":
    parts = sys.argv[1:] or sorted(
        path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
    )
    print(Row.HEADER)
    failed = []
    for part in parts:
        start = time.perf_counter()
        try:
            for row in importlib.import_module(f"bench_{part}").rows():
                print(row, flush=True)
        except Exception:
            traceback.print_exc()
            failed.append(part)
        print(f"{part}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}.")
