"""A picture of a learning curve."""

from collections.abc import Mapping, Sequence
from typing import BinaryIO

from lavender_taichi.core.figures import drawing

_PANELS = {
    "return": "return",
    "success_rate": "success rate",
    "length": "episode length",
    "kl": "KL divergence",
    "action_std": "action std",
}


def plot_curve(curve: Sequence[Mapping[str, float]], file: BinaryIO) -> None:
    with drawing(file, 11, 6) as figure:
        *panels, terms = figure.subplots(2, 3, sharex=True).flatten()
        millions = [row["steps"] / 1e6 for row in curve]
        for panel, (name, title) in zip(panels, _PANELS.items(), strict=True):
            panel.plot(millions, [row[name] for row in curve])
            panel.set_title(title)
        terms.set_title("reward terms, per step")
        names = [name for name in curve[0] if name.startswith("reward/")]
        for index, name in enumerate(names):
            style = ("-", "--", ":")[index // 10 % 3]  # there are ten colours
            terms.plot(millions, [row.get(name, float("nan")) for row in curve], style)
        if names:
            labels = [name.removeprefix("reward/") for name in names]
            terms.legend(terms.lines, labels, loc="upper left", bbox_to_anchor=(1, 1))
        figure.supxlabel("millions of steps", fontsize="medium")
