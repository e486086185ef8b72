"""What an engine did for one run of `train`."""

from typing import Any, NamedTuple

from tree2code.formatting import format_count


class ScanSummary(NamedTuple):
    row_count: int
    fetched_row_count: int
    is_sampled: bool
    output_defaults: frozendict[str, Any]  # the options of a query over the same source

    def describe_scan(self) -> str:
        text = f"scanned {format_count(self.row_count, 'row')}, fetched {self.fetched_row_count:,}"
        if self.is_sampled:
            return f"{text}; the splits come from a sample, the counts from all rows"
        return text
