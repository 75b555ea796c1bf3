"""The algebra of one submodel, shared by many versions of the data.

Versions differ only in their scores s, which have a row each. A submodel explains
``s' inv(G) s`` of the deviance, over its own coefficients.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from modelsel.arrays import Floats, Ints, Mask
from modelsel.solvers.search.expansion import Information
from modelsel.solvers.search.geometry import sum_by_term
from modelsel.solvers.search.space import Terms, without

_ALIASED = 1e-11  # the share of a column's information that the others must leave
_CALL = 5e5  # the overhead of a submodel's few dozen array operations, in multiplications


class TooLongError(Exception):
    """A replay has used up its allowance."""


class Submodels:
    """`places` has the positions of each term's coefficients, and `base` those in every model.

    Work is counted in multiplications rather than seconds, so that every machine gives one answer.
    """

    def __init__(self, information: Information, base: Ints, places: Sequence[Ints]) -> None:
        self.information, self.base, self.places = information, base, places
        self.widths = np.array([len(each) for each in places], dtype=np.intp)
        self.size = len(base) + int(self.widths.sum())
        self.owners = np.full(self.size, -1)
        self.owners[np.concatenate([base[:0], *places])] = np.arange(len(places)).repeat(
            self.widths
        )
        self.allowance = np.inf

    @cached_property
    def by_width(self) -> list[tuple[Ints, Ints, Floats]]:
        """Terms of one width, with their places and their blocks of the information."""
        groups: list[tuple[Ints, Ints, Floats]] = []
        for width in np.unique(self.widths[self.widths > 0]):
            terms = np.flatnonzero(self.widths == width)
            places = np.array([self.places[term] for term in terms.tolist()])
            groups.append((terms, places, self.information.blocks(places)))
        return groups

    def mask(self, terms: Terms) -> Mask:
        mask = np.zeros(len(self.places), dtype=bool)
        mask[list(terms)] = True
        return mask

    def columns(self, terms: Terms) -> Ints:
        return np.concatenate([self.base, *(self.places[term] for term in terms)])

    def spend(self, columns: int, versions: int) -> None:
        """Charge for the algebra of one submodel."""
        self.allowance -= _CALL + self.size * (columns + 30) * (columns + versions)
        if self.allowance < 0:
            raise TooLongError

    def fit(self, terms: Terms, versions: int = 1) -> "Fitted":
        columns = self.columns(terms)
        self.spend(len(columns), versions)
        return self.fit_columns(terms, columns)

    def fit_columns(self, terms: Terms, columns: Ints) -> "Fitted":
        """As in R, a column is aliased if the earlier ones explain it."""
        rows = self.information.rows(columns)
        factor, failed = lapack.dpotrf(rows[:, columns]) if len(columns) else (np.eye(0), 0)
        has_aliases = bool(failed or (factor.diagonal() ** 2 < _ALIASED).any())
        if has_aliases:
            kept, factor = _independent(rows[:, columns])
            columns, rows = columns[kept], rows[kept]
        root = lapack.dtrtri(factor)[0] if len(columns) else factor
        return Fitted(self, terms, columns, rows, root, has_aliases)


def _independent(gram: Floats) -> tuple[Mask, Floats]:
    factor = np.zeros(gram.shape)
    for at, row in enumerate(gram):
        left = row[at:] - factor[:at, at] @ factor[:at, at:]
        if left[0] >= _ALIASED:
            factor[at, at:] = left / np.sqrt(left[0])
    kept = factor.diagonal() > 0
    return kept, factor[np.ix_(kept, kept)]


@dataclass(frozen=True, eq=False)
class Fitted:
    """A submodel. `rows` are those of the information, and ``root @ root.T`` inverts its block."""

    among: Submodels
    terms: Terms
    columns: Ints
    rows: Floats
    root: Floats
    has_aliases: bool

    @property
    def rank(self) -> int:
        return len(self.columns)

    @cached_property
    def dfs(self) -> Ints:
        """How many coefficients each candidate term has here."""
        owners = self.among.owners[self.columns] + 1
        return np.bincount(owners, minlength=len(self.among.places) + 1)[1:]

    def whiten(self, scores: Floats) -> Floats:
        return scores[..., self.columns] @ self.root

    def explained(self, scores: Floats) -> Floats:
        whitened = self.whiten(scores)
        return np.vecdot(whitened, whitened)

    def solve(self, scores: Floats) -> Floats:
        return self.whiten(scores) @ self.root.T

    def gains(self, scores: Floats) -> tuple[Floats, Ints]:
        """For adding each term: the fall in deviance in each version, and the rise in rank."""
        left, (gains, dfs) = scores - self.whiten(scores) @ self._loadings, self._blank(scores)
        for terms, places, blocks in self._unexplained:
            gains[:, terms], dfs[terms] = _forms(left[:, places], blocks)
        return gains, dfs

    def exchanges(self, scores: Floats, leaving: Ints) -> tuple[Floats, Ints]:
        """The fall in one version's deviance, and the newcomer's rank, for each exchange.

        There is a row for each `leaving` term, none of which may be idle.
        """
        owners, widths = self.among.owners[self.columns], self.dfs[leaving]
        # Orthonormal rows that span what the model loses with each term.
        lost = self.root[np.concatenate([np.flatnonzero(owners == term) for term in leaving])]
        lost /= np.sqrt(np.vecdot(lost, lost))[:, None]
        for end, width in zip(widths.cumsum()[widths > 1], widths[widths > 1], strict=True):
            lost[end - width : end] = np.linalg.qr(lost[end - width : end].T)[0].T
        whitened = self.whiten(scores)
        freed, amounts = lost @ self._loadings, lost @ whitened
        left = scores - whitened @ self._loadings + sum_by_term(amounts[:, None] * freed, widths)
        falls = np.zeros((len(leaving), len(self.among.places)))
        dfs = np.zeros(falls.shape, dtype=np.intp)
        for terms, places, blocks in self._unexplained:
            own, width = freed[:, places], places.shape[1]
            wider = blocks + sum_by_term(own[..., None] * own[..., None, :], widths)
            forms = _forms(left[:, places].reshape(1, -1, width), wider.reshape(-1, width, width))
            falls[:, terms], dfs[:, terms] = (each.reshape(len(leaving), -1) for each in forms)
        return falls - sum_by_term(amounts**2, widths)[:, None], dfs

    @cached_property
    def _loadings(self) -> Floats:
        return self.root.T @ self.rows

    @cached_property
    def _unexplained(self) -> list[tuple[Ints, Ints, Floats]]:
        """`by_width`, with the information that this model leaves to each term."""
        groups = []
        for terms, places, blocks in self.among.by_width:
            own = self._loadings[:, places]
            groups.append((terms, places, blocks - np.einsum("kti,ktj->tij", own, own)))
        return groups

    def costs(self, scores: Floats) -> tuple[Floats, Ints]:
        """For dropping each term: the rise in deviance in each version, and the fall in rank."""
        among, (costs, dfs) = self.among, self._blank(scores)
        if self.has_aliases:  # An aliased column may take the place of a dropped one.
            explained = self.explained(scores)
            for term in self.terms:
                smaller = among.fit(without(self.terms, term), len(scores))
                costs[:, term] = explained - smaller.explained(scores)
                dfs[term] = self.rank - smaller.rank
            return costs, dfs
        coef, present = self.solve(scores), among.mask(self.terms)
        position = np.empty(among.size, dtype=np.intp)
        position[self.columns] = np.arange(self.rank)
        for terms, places, _ in among.by_width:
            if len(inside := terms[present[terms]]):
                at = position[places[present[terms]]]
                blocks = self.root[at] @ self.root[at].mT
                costs[:, inside], dfs[inside] = _forms(coef[:, at], blocks)
        return costs, dfs

    def _blank(self, scores: Floats) -> tuple[Floats, Ints]:
        count = len(self.among.places)
        return np.zeros((len(scores), count)), np.zeros(count, dtype=np.intp)


def _forms(vectors: Floats, blocks: Floats) -> tuple[Floats, Ints]:
    """``v' pinv(B) v`` for vectors (versions, terms, width), and the rank of each term's B."""
    if blocks.shape[1] == 1:
        live = blocks[:, 0, 0] > _ALIASED
        weights = live / np.maximum(blocks[:, 0, 0], _ALIASED)
        return vectors[..., 0] ** 2 * weights, live.astype(np.intp)
    sizes, axes = np.linalg.eigh(blocks)
    live = sizes > _ALIASED
    whitened = vectors.swapaxes(0, 1) @ (axes * (live / sizes.clip(_ALIASED) ** 0.5)[:, None])
    return np.vecdot(whitened, whitened).T, live.sum(axis=1)
