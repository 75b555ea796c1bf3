"""How many terms an exhaustive search takes."""

from modelsel.core.sample import Sample
from modelsel.errors import ModelselError
from modelsel.notes import Note
from modelsel.selection.search.problem import SearchProblem
from modelsel.solvers.search.branching import has_compiled_tree
from modelsel.solvers.search.least_squares import LeastSquares

# For the best model, and for the best of every size.
_LINEAR, _COMPILED, _OTHER, _UNNESTED = (100, 60), (50, 30), (30, 30), (14, 14)
_FEW_SIZES = 12  # a `max_terms` that makes every size no harder than the best model
LONG_SEARCH = (
    "This exact search is a long one, and could take hours. Ctrl-C stops it. "
    'method="swap" takes moments, and seldom misses the best model.'
)
LONG_PATH = (
    "The best model of every size is taking long to find. Ctrl-C stops it, and near_best has the "
    "leading models already."
)


def is_nested(sample: Sample) -> bool:
    """Whether each model spans its submodels. Without margins, R's coding can break this."""
    layout = sample.layout
    return sample.is_sliceable or all(
        len(inside) == 2 ** len(term.parts) - 2
        for term, inside in zip(layout.terms, layout.margins, strict=True)
    )


def excess(problem: SearchProblem, *, every_size: bool) -> str:
    """A sentence, if the search is past its limit."""
    scope, kind = problem.scope, f"for {problem.family.model_phrase}"
    if not is_nested(problem.sample):
        limits, kind = _UNNESTED, "when interactions lack their margins"
    elif isinstance(problem.scorer, LeastSquares):
        limits = _LINEAR
    else:
        limits = _COMPILED if has_compiled_tree(problem.scorer) else _OTHER
    count = len(scope.margins) - len(scope.keep)
    if count > limits[0]:
        return f"An exhaustive search of {count:,} terms is past the limit of {limits[0]} {kind}."
    if every_size and count > limits[1] and scope.max_terms - len(scope.keep) > _FEW_SIZES:
        return (
            f"The best of every size among {count} terms is past the limit of {limits[1]} {kind}."
        )
    return ""


def check_term_count(problem: SearchProblem, *, every_size: bool) -> None:
    if fact := excess(problem, every_size=False):
        raise ModelselError(Note(fact, 'use method="swap" or "forward", or ms.lasso.'))
    if every_size and (fact := excess(problem, every_size=True)):
        most = _FEW_SIZES + len(problem.scope.keep)
        raise ModelselError(Note(fact, f'give max_terms={most} or fewer, or use method="swap".'))
