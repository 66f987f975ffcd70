"""Users' text, made safe to show."""

import re

# A spreadsheet would run such text, and may split cells at semicolons too.
_BEFORE_A_FORMULA = re.compile(r'(^|;)(?=[\s"]*[=+\-@])')


def printable(text: str) -> str:
    """Spell out control characters, which could otherwise move the cursor or hide a verdict."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def inert(text: str) -> str:
    """For a cell of a CSV file."""
    return _BEFORE_A_FORMULA.sub(r"\1'", printable(text))
