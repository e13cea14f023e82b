"""The profiles, read from the tables in docs/engine.md so that their numbers are tested."""

from dataclasses import dataclass, field
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "engine.md"


@dataclass
class Row:
    context: str
    argument: int | None
    pw_weight: int | None
    pe_weight: int | None
    first_rate: int
    prior: int
    last_rate: int
    escape: int
    split: int
    has_child: bool = False

    @property
    def is_root(self):
        return self.pw_weight is not None

    def rate(self, n):
        if n == 0:
            return self.first_rate
        return self.last_rate + (255 - self.last_rate) * 256 * (15 - n) // (
            15 * (256 * n + self.prior)
        )

    def confidence(self, n):
        return 255 * 256 * n // (256 * n + self.escape) << 7 if n else 0

    def limit(self, w_offset):
        return max(24 - 8 * self.split, min(w_offset, 2023 - 8 * self.split))


@dataclass
class Profile:
    memory: int
    lines_per_4_bytes: int
    skip_one_in: int
    min_rate_share: int
    weight_rate: int
    groups: int
    rate: int
    boost: int
    boost_bytes: int
    match_weight: int
    above_weight: int | None = None
    span_trust: int | None = None
    rows: list[Row] = field(default_factory=list)

    @property
    def is_large(self):
        return self is PROFILES[9]

    @property
    def reach(self):
        return 2**26 if self.is_large else 2**24

    @property
    def starting_weights(self):
        weights = (weight for row in self.rows for weight in (row.pw_weight, row.pe_weight))
        return [self.match_weight, *(weight for weight in weights if weight is not None)]


def table(heading):
    """The cells of the table whose first line starts with `heading`."""
    text = PAGE.read_text("utf-8")
    lines = text[text.index(heading) :].split("\n\n")[0].splitlines()[2:]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def read_profiles():
    profiles = {}
    for number, _, memory, *numbers in table("| Id | Levels |") + table("| Profile | Levels |"):
        memory = int(memory.removesuffix(" MiB")) << 20
        profiles[int(number)] = Profile(memory, *(int(cell) if cell else None for cell in numbers))
    for number, _, context, *numbers in table("| Id | Row |") + table("| Profile | Row |"):
        rows = profiles[int(number)].rows
        name, _, argument = context.partition(" ")
        argument = int(argument, 0) if argument else None
        row = Row(name, argument, *(int(cell) if cell else None for cell in numbers))
        if not row.is_root:
            rows[-1].has_child = True
        rows.append(row)
    return profiles


PROFILES = read_profiles()
