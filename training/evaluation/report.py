"""One self-contained HTML page about an evaluation. It runs no script and fetches nothing."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

from training.evaluation import diagnosis
from training.evaluation.charts import charts
from training.evaluation.scoring import Evaluation
from training.evaluation.tables import Table

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tamiz evaluation</title>
<style>{style}</style>
<h1>Tamiz evaluation</h1>
<p class="note">{heading}</p>
<main>{sections}</main>
</html>
"""


def html_report(evaluation: Evaluation, heading: str, tables: Sequence[Table]) -> str:
    """`tables` come first, as the command printed them."""
    sections = [_section(table) for table in tables]
    if evaluation.comparison.task != "regression":
        sections.append(_section(evaluation.confusion(), "matrix"))
    sections += charts(evaluation)
    if thresholds := diagnosis.thresholds(evaluation):
        sections.append(_section(thresholds, "wide"))
    sections += [
        _section(diagnosis.members(evaluation)),
        _section(diagnosis.telling_features(evaluation)),
        _section(diagnosis.worst_mistakes(evaluation), "wide mistakes"),
    ]
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    return _PAGE.format(style=style, heading=escape(heading), sections="\n".join(sections))


def _section(table: Table, kind: str = "") -> str:
    """Everything in a table may come from the user's file, so all of it is escaped."""
    head, *body = [[escape(cell) for cell in row] for row in table.grid()]
    lines = ["".join(f'<th scope="col">{cell}</th>' for cell in head)] if body else []
    for (name, *cells), values in zip(body, table.rows.values(), strict=True):
        counts = [value for value in values.values() if isinstance(value, int)]
        shades = [_shade(count / max(sum(counts), 1)) for count in counts] if kind == "matrix" else [""] * len(cells)
        written = "".join(f"<td{shade}><bdi>{cell}</bdi></td>" for shade, cell in zip(shades, cells, strict=True))
        lines.append(f'<th scope="row">{name}</th>{written}')
    note = f'<p class="note">{escape(table.note)}</p>' if table.note else ""
    rows = "".join(f"<tr>{line}</tr>" for line in lines)
    return f'<section class="{kind}"><h2>{escape(table.title)}</h2><table>{rows}</table>{note}</section>'


def _shade(share: float) -> str:
    return f' style="background:rgb(0 114 178/{share * 0.55:.2f})"'
