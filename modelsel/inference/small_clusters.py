"""CR2 and Satterthwaite's degrees of freedom, by algebra no larger than a cluster or the model.

After Bell and McCaffrey (2002) and Pustejovsky and Tipton (2018). `z` is the design, weighted and
whitened so that z'z = I. A cluster's share of that, B, has eigenvalues between 0 and 1, and CR2
stretches the cluster's score by (I - B)^(-1/2). Along an eigenvalue of 1 the cluster fits itself
exactly, so its residuals say nothing: that direction is blind.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers.blocks import matvec, vecmat

_CELLS = 1 << 21
_ROOM = 1e-8  # 1 less the largest leverage that is not blind


class Block(NamedTuple):
    """Clusters of one size. Each B is L'L for its `loadings` L, whose rows are orthogonal."""

    clusters: Ints
    loadings: Floats
    leverages: Floats

    @property
    def stretch(self) -> Floats:
        room = 1 - self.leverages
        return (room > _ROOM) / np.sqrt(np.maximum(room, _ROOM))


def blocks_of(z: Floats, clusters: Ints) -> list[Block]:
    order, sizes, rank = np.argsort(clusters, kind="stable"), np.bincount(clusters), z.shape[1]
    starts, blocks = np.cumsum(sizes) - sizes, []
    for size in np.unique(sizes).tolist():
        alike = np.flatnonzero(sizes == size)
        for some in np.array_split(alike, min(len(alike), len(alike) * size * rank // _CELLS + 1)):
            rows = z[order[starts[some, None] + np.arange(size)]]
            if size <= rank:
                leverages, vectors = np.linalg.eigh(rows @ rows.mT)
                blocks.append(Block(some, vectors.mT @ rows, leverages))
            else:
                leverages, vectors = np.linalg.eigh(rows.mT @ rows)
                lengths = np.sqrt(leverages.clip(0))[..., None]
                blocks.append(Block(some, lengths * vectors.mT, leverages))
    return blocks


def blind_directions(blocks: Sequence[Block]) -> Floats:
    return np.concatenate([block.loadings[block.stretch == 0] for block in blocks])


def stretched(scores: Floats, blocks: Sequence[Block]) -> Floats:
    """The clusters' whitened scores, each times (I - B)^(-1/2)."""
    scores = scores.copy()
    for block in blocks:
        gain = (block.stretch - 1) / np.maximum(block.leverages, 1e-12)
        along = matvec(block.loadings, scores[block.clusters])
        scores[block.clusters] += vecmat(gain * along, block.loadings)
    return scores


def satterthwaite(contrast: Floats, blocks: Sequence[Block]) -> float:
    """The degrees of freedom of a whitened contrast's CR2 variance, if the model's is right."""
    shares, spills = [], []
    for block in blocks:
        along = block.loadings @ contrast
        shares.append(np.square(along).sum(axis=1))
        spills.append(vecmat(along * block.stretch, block.loadings))
    own, spill = np.concatenate(shares), np.concatenate(spills)
    gram = spill.T @ spill if len(spill) > spill.shape[1] else spill @ spill.T
    between = np.square(gram).sum() - np.square(np.square(spill).sum(axis=1)).sum()
    return float(own.sum() ** 2 / (own @ own + between))
