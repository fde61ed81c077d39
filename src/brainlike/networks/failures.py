"""Other people's exceptions, as part of a one-line message."""


def one_line(error: BaseException) -> str:
    first = str(error).strip().partition("\n")[0].rstrip(".")
    return f"{type(error).__name__}: {first}"
