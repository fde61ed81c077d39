"""Reading the values of options."""


def comma_list(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
