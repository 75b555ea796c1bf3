"""Entropy and mutual information of discrete codes, and the filters built on them."""

import numpy as np
from scipy.special import entr

from modelsel.arrays import Floats, Ints


def entropy(codes: Ints, weights: Floats) -> Floats:
    """The entropy of each column of `codes`, in nats.

    It has the correction of Miller (1955), without which columns of many values look informative.
    """
    tables = (np.bincount(column, weights) / weights.sum() for column in codes.T)
    bias = 2 * len(codes)
    return np.array([entr(p).sum() + (np.count_nonzero(p) - 1) / bias for p in tables])


def rank_by_information(codes: Ints, y: Ints, weights: Floats, k: int, method: str) -> list[int]:
    """Up to `k` columns of `codes` (n by p), best first.

    "mutual_information" ranks by I(x; y). "cife" (Lin and Tang, 2006) subtracts, for each chosen
    s, I(x; s) - I(x; s | y). "cfs" (Hall, 1999) grows the set while its merit rises: the sum of
    symmetric uncertainties with y, over the root of their sum within the set.
    """

    def joint(first: Ints, second: Ints) -> Ints:
        return first * (second.max() + 1) + second[:, None]

    def symmetric(shared: Floats, total: Floats) -> Floats:
        return 2 * np.maximum(shared, 0) / np.maximum(total, 1e-300)

    with_y = joint(codes, y)
    own, paired = entropy(codes, weights), entropy(with_y, weights)
    of_y = entropy(y[:, None], weights)[0]
    relevance = own + of_y - paired
    if method == "mutual_information":
        return np.argsort(-relevance, kind="stable")[:k].tolist()
    if method == "cfs":
        relevance = symmetric(relevance, own + of_y)
    chosen: list[int] = []
    overlap, within, merit = np.zeros(len(own)), 0.0, -np.inf
    while len(chosen) < min(k, len(own)):
        if method == "cife":
            score = relevance - overlap
        else:
            score = (relevance[chosen].sum() + relevance) / np.sqrt(within + 1 + 2 * overlap)
        score[chosen] = -np.inf
        best = int(score.argmax())
        if method == "cfs" and score[best] <= merit:
            break
        chosen.append(best)
        within, merit = within + 1 + 2 * overlap[best], score[best]
        shared = own + own[best] - entropy(joint(codes, codes[:, best]), weights)
        if method == "cife":
            triple = entropy(joint(with_y, codes[:, best]), weights)
            overlap += shared - (paired + paired[best] - triple - of_y)
        else:
            overlap += symmetric(shared, own + own[best])
    return chosen
