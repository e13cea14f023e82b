"""The Markdown tables that the benchmarks print."""

from collections.abc import Iterable, Sequence

VERDICT_HEADER = ("Case", "Target", "Measured", "")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, each row as soon as it is measured."""
    print("| " + " | ".join(header) + " |")
    print("|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def verdict(case: str, figure: float, relation: str, target: float) -> tuple[str, str, str, str]:
    """A row of a table of targets. `relation` is ≤ or ≥."""
    met = figure <= target if relation == "≤" else figure >= target
    return case, f"{relation} {target:g}", f"{figure:.4g}", "met" if met else "**missed**"
