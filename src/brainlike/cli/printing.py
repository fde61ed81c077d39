"""Users' labels on a terminal that may not know their letters."""

import sys


def show(text: object) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(str(text).encode(encoding, "backslashreplace").decode(encoding))
