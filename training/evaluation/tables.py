"""Results as titled tables, which the terminal, the HTML report, Markdown and JSON all show."""

from dataclasses import dataclass

from training.evaluation.metrics import Estimate

Cell = Estimate | float | int | str | None


@dataclass(frozen=True)
class Table:
    title: str
    corner: str
    """The heading of the column that names the rows."""
    rows: dict[str, dict[str, Cell]]
    note: str = ""

    def grid(self) -> list[list[str]]:
        """The headings and then the rows, as text."""
        columns = list(dict.fromkeys(column for cells in self.rows.values() for column in cells))
        body = [[name, *(_written(cells.get(column)) for column in columns)] for name, cells in self.rows.items()]
        return [[self.corner, *columns], *body]

    def plain(self) -> str:
        """For a terminal or a pipe: columns are aligned and never cut to fit."""
        grid = [["".join(filter(str.isprintable, cell)) for cell in row] for row in self.grid()]
        first, *widths = (max(map(len, column)) for column in zip(*grid, strict=True))
        lines = ["   ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in grid]
        return "\n".join([*lines, *filter(None, [self.note])])

    def markdown(self) -> str:
        head, *body = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in self.grid()]
        lines = [f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body)]
        return "\n\n".join(filter(None, [f"### {self.title}", self.note, "\n".join(lines)])) + "\n"


def _written(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}"
    if isinstance(cell, int):
        return f"{cell:,}"
    return "-" if cell is None else str(cell)
