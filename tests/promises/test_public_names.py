"""A program, a command or a config written against a release keeps working."""

import json

import pytest
from public_names import listing
from released import FILES

RELEASED = json.loads((FILES / "public_names.json").read_text())


def breaks(old, new):
    """The ways in which a call that fitted the `old` words no longer means the same."""
    before, now = (dict(word.partition("=")[::2] for word in words) for words in (old, new))
    for name, default in before.items():
        if name not in now and name != "*":
            yield f"{name} is gone"
        elif default and (not now[name] or default not in ("?", now[name])):
            yield f"the default of {name} was {default}"
    yield from (
        f"{name} is new and required" for name in now.keys() - {*before, "*"} if not now[name]
    )
    ordered = [*before, "*"][: [*before, "*"].index("*")]
    if list(now)[: len(ordered)] != ordered:
        yield f"the order was {ordered}"


def test_all_that_was_released_is_still_there():
    today = listing([word.removesuffix("=?") for word in RELEASED["paths"][1:]])
    broken = [f"{name} is gone" for name in RELEASED if name not in today]
    for name in RELEASED.keys() & today.keys():
        broken += [f"{name}: {fault}" for fault in breaks(RELEASED[name], today[name])]
    assert not broken, "\n".join(sorted(broken))


@pytest.mark.parametrize(
    ("new", "is_broken"),
    [
        ("a b=1 * c=2", False),
        ("a=0 b=1 d=3 c=2 * e=4", False),
        ("a b=1", True),
        ("a b=2 * c=2", True),
        ("a b * c=2", True),
        ("a d=0 b=1 * c=2", True),
        ("a * b=1 c=2", True),
        ("a b=1 * c=2 d", True),
    ],
)
def test_a_break_is_told_from_an_addition(new, is_broken):
    assert any(breaks(["a", "b=1", "*", "c=2"], new.split())) == is_broken
