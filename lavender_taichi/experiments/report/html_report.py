"""A run as one page that needs no other file, no script and no network."""

import base64
import html
from collections.abc import Iterator, Mapping, Sequence

from lavender_taichi.experiments.report.digest import Table, notes_of, tables_of, verdict_of
from lavender_taichi.experiments.report.plots import Plot
from lavender_taichi.experiments.report.printing import printable
from lavender_taichi.experiments.report.results import Result, StageResult

_COLUMNS = 12
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1d1d24; background: #fff; max-width: 68rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.2rem; padding-top: .8rem; border-top: 1px solid #ddd; font-size: 1.15rem }
.scroll { overflow-x: auto }
table { border-collapse: collapse; margin: .8rem 0; font-variant-numeric: tabular-nums }
th, td { padding: .1rem .6rem; text-align: right; overflow-wrap: normal; white-space: pre-line }
thead th { border-bottom: 1px solid #999; vertical-align: bottom }
tfoot td { border-top: 1px solid #ddd; vertical-align: top; white-space: pre }
tfoot, caption, figcaption, dt { color: #666 }
caption { text-align: left }
dl { display: grid; grid-template-columns: fit-content(30%) 1fr; gap: 0 1rem }
dd { margin: 0 }
figure { margin: 1rem 0 }
img { max-width: 100% }
pre { background: #f5f4f9; padding: .8rem; overflow-x: auto }
.pass { color: #18713a } .fail { color: #c22a25; font-weight: 600 }
"""


def report_of(
    result: Result,
    title: str,
    description: str,
    facts: Mapping[str, object],
    config: str,
    pictures: Sequence[Plot],
) -> str:
    """A picture goes under its stage, or at the top. It may be a plot or a camera's frame."""
    verdict = "pass" if result.passed else "fail"
    parts = [
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{_text(title)}</title><style>{_STYLE}</style></head><body>",
        f"<h1>{_text(title)}</h1><p>{_text(' '.join(description.split()))}</p>",
        f'<p class="{verdict}">{_text(verdict_of(result))}</p>',
        _list(facts),
        f"<ol start=0>{''.join(f'<li>{_heading(stage)}</li>' for stage in result.stages)}</ol>",
        *_figures(pictures, None),
    ]
    for index, stage in enumerate(result.stages):
        if section := [*_stage(stage, result), *_figures(pictures, index)]:
            parts += [f"<h2>{_heading(stage)}</h2>", *section]
    parts += ["<h2>Resolved config</h2>", f"<pre>{_lines(config)}</pre>", "</body></html>\n"]
    return "\n".join(parts)


def _text(text: object) -> str:
    return html.escape(printable(str(text)))


def _lines(text: str) -> str:
    return "\n".join(map(_text, text.split("\n")))


def _list(facts: Mapping[str, object]) -> str:
    items = (f"<dt>{_text(name)}</dt><dd>{_text(value)}</dd>" for name, value in facts.items())
    return f"<dl>{''.join(items)}</dl>"


def _heading(stage: StageResult) -> str:
    verdict = "pass" if stage.passed else "fail"
    word = verdict if stage.judged or not stage.passed else ""
    return f'{_text(stage.name)} <span class="{verdict}">{word}</span>'


def _stage(stage: StageResult, result: Result) -> Iterator[str]:
    criteria = {name: each.criterion for name, each in stage.judged.items() if each.criterion}
    if formulas := {name: each.of.text for name, each in criteria.items() if each.of}:
        yield _list(formulas)
    yield from map(_table, tables_of(stage, result.varied, _COLUMNS))
    yield from (f'<p class="fail">{_text(note)}</p>' for note in notes_of(stage))


def _table(table: Table) -> str:
    mark = {True: ' class="fail"', False: ""}
    head = "".join(f"<th>{_text(name)}</th>" for name in table.header)
    rows = (
        "".join(f"<td{mark[bool(cell.failed)]}>{_lines(cell.text)}</td>" for cell in row)
        for row in table.rows
    )
    foot = "".join(f"<td>{_lines(text)}</td>" for text in table.footer)
    return (
        f'<div class="scroll"><table><caption>{_text(table.caption)}</caption>'
        f"<thead><tr>{head}</tr></thead><tbody>{''.join(f'<tr>{row}</tr>' for row in rows)}"
        f"</tbody><tfoot><tr>{foot}</tr></tfoot></table></div>"
    )


def _figures(pictures: Sequence[Plot], stage: int | None) -> Iterator[str]:
    for picture in pictures:
        if picture.stage == stage:
            source = f"data:image/png;base64,{base64.b64encode(picture.png).decode()}"
            caption = _text(picture.caption)
            yield (
                f'<figure><figcaption>{caption}</figcaption><img alt="{caption}" src="{source}">'
                "</figure>"
            )
