"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """Spell out control characters, which could otherwise move the cursor or hide a verdict."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
