"""The profiles, read from the tables in docs/engine.md so that their numbers are tested."""

from dataclasses import dataclass
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "engine.md"


@dataclass
class Row:
    context: str
    argument: int | None
    is_root: bool
    is_tapped: bool
    first: int
    prior: int
    last: int
    doubt: int
    split: int
    has_child: bool = False

    def rate(self, n):
        if n == 0:
            return self.first
        return self.last + (255 - self.last) * 256 * (15 - n) // (15 * (256 * n + self.prior))

    def confidence(self, n):
        return 255 * 256 * n // (256 * n + self.doubt) << 7 if n else 0

    def limit(self, shift):
        return max(24 - 8 * self.split, min(shift, 2023 - 8 * self.split))


@dataclass
class Profile:
    memory: int
    per_quad: int
    once_in: int
    least: int
    step: int
    groups: int
    rate: int
    boost: int
    span: int
    starting_weights: list[int]
    rows: list[Row]


def table(heading):
    """The cells of the table whose first line starts with `heading`."""
    text = PAGE.read_text("utf-8")
    lines = text[text.index(heading) :].split("\n\n")[0].splitlines()[2:]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def read_profiles():
    profiles = {}
    for number, _, memory, *numbers, weights in table("| Id | Levels |"):
        memory = int(memory.removesuffix(" MiB")) << 20
        weights = [int(weight) for weight in weights.split(",")]
        profiles[int(number)] = Profile(memory, *map(int, numbers), weights, [])
    for number, _, context, role, *numbers in table("| Id | Row |"):
        rows = profiles[int(number)].rows
        name, _, argument = context.partition(" ")
        if "child" in role:
            rows[-1].has_child = True
        argument = int(argument, 0) if argument else None
        rows.append(Row(name, argument, "root" in role, "tapped" in role, *map(int, numbers)))
    return profiles


PROFILES = read_profiles()
