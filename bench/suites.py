"""The groups of cases. Each has its own results, which may come from another machine."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bench.cases import core_cases
from bench.elementwise import elementwise_cases
from bench.gather import convolution_cases, rearranging_cases, resampling_cases
from bench.models import model_cases
from bench.quantised import quantised_cases
from bench.reductions import blas_cases, loss_cases, reduction_cases
from bench.selection import matrix_cases, scatter_cases, selection_cases
from bench.work import Case


@dataclass(frozen=True)
class Suite:
    families: dict[str, list[Callable[[], Iterator[Case]]]]
    compiles: bool = False  # Whether torch.compile is a peer

    def cases(self) -> Iterator[tuple[str, Case]]:
        return ((family, case) for family, tables in self.families.items() for table in tables for case in table())


SUITES = {
    "core": Suite({"": [core_cases]}, compiles=True),
    "catalogue": Suite(
        {
            "Elementwise": [elementwise_cases],
            "Reductions": [reduction_cases, selection_cases],
            "Losses": [loss_cases],
            "Indexing": [rearranging_cases, scatter_cases],
            "Linear algebra": [blas_cases, matrix_cases],
            "Vision": [resampling_cases, convolution_cases],
        }
    ),
    "models": Suite({"": [quantised_cases, model_cases]}),
}
