"""Tables of scores for a terminal."""

from collections.abc import Container

lazy from rich.cells import cell_len

from tree2code.formatting import format_percent


def format_rate(rate: float | None) -> str:
    return "-" if rate is None else format_percent(rate)


def align_columns(rows: list[list[str]], left_aligned: Container[int] = (0,)) -> list[str]:
    """Return one line per row. Cells are padded by their width on a terminal."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def pad_cell(index: int, cell: str) -> str:
        padding = " " * (widths[index] - cell_len(cell))
        return cell + padding if index in left_aligned else padding + cell

    return ["  ".join(pad_cell(*entry) for entry in enumerate(row)).rstrip() for row in rows]
