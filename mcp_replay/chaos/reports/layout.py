"""Arranges the results for the HTML page: a row for each scenario, a column for each request."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mcp_replay.chaos.results import Result
from mcp_replay.chaos.trials import CleanRequest, Trial, steps_of
from mcp_replay.faults.catalogue import kinds_in


@dataclass(frozen=True, order=True, slots=True)
class Column:
    """A request of a clean run. Two eras share it if it has the same place in both."""

    number: int
    title: str
    request: CleanRequest = field(compare=False)


@dataclass(frozen=True, slots=True)
class Cell:
    result: Result
    panel: str  # The id of its element.
    column: Column | None  # None if no fault fired on a request of the clean run.

    @property
    def request(self) -> str:
        """The one that a fault hit first, without its server if the row's name has that."""
        if self.column is not None:
            request = self.column.request
            name = request.name if self.result.trial.server else request.title
            return f"{request.number}. {name}"
        hits = self.result.run.hits() if self.result.run else []
        return next((sent.title for _, sent in hits if sent.label), "")


@dataclass(frozen=True, slots=True)
class ScenarioRow:
    name: str
    description: str
    cells: list[Cell] = field(default_factory=list)

    @property
    def failures(self) -> list[Cell]:
        return [each for each in self.cells if each.result.status == "failed"]

    def cells_in(self, column: Column | None) -> list[Cell]:
        return [each for each in self.cells if each.column == column]


def rows_of(results: Sequence[Result], clean_results: Sequence[Result]) -> list[ScenarioRow]:
    requests_by_era = {
        each.trial.era: list(steps_of(each.run.events).values())
        for each in clean_results
        if each.run is not None
    }
    rows: dict[str, ScenarioRow] = {}
    for number, result in enumerate(results):
        trial = result.trial
        row = rows.setdefault(trial.full_name, ScenarioRow(trial.full_name, _description(trial)))
        column = _column(result, requests_by_era.get(trial.era, []))
        row.cells.append(Cell(result, f"run-{number}", column))
    return list(rows.values())


def columns_of(rows: Sequence[ScenarioRow]) -> list[Column | None]:
    """Only those with a cell, since without a sweep most requests get no fault."""
    used = {cell.column for row in rows for cell in row.cells}
    columns: list[Column | None] = [*sorted(each for each in used if each is not None)]
    return [*columns, None] if None in used else columns


def _column(result: Result, requests: Sequence[CleanRequest]) -> Column | None:
    number = result.first_hit(requests)
    request = next((each for each in requests if each.number == number), None)
    return Column(request.number, request.title, request) if request else None


def _description(trial: Trial) -> str:
    """A scenario's own says when its fault fires, which a sweep makes untrue."""
    own = trial.scenario.heading.description
    if own and trial.step is None:
        return own
    return " ".join(kind.manual() for kind in kinds_in(trial.scenario))
