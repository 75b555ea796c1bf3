"""Checks a search's bounds against the fits that they stand for."""

from itertools import combinations

import numpy as np

from modelsel.selection.search.problem import SearchProblem


def least_margin_over_prices(sample):
    """Over every addition to, and every drop from, every model of the sample's terms."""
    scorer, every = SearchProblem(sample, (), None).scorer, range(len(sample.layout.terms))
    margins = []
    for terms in (own for size in range(len(every) + 1) for own in combinations(every, size)):
        model, others = scorer.fit(terms), np.setdiff1d(every, terms)
        for price, moved in ((scorer.price_drops, terms), (scorer.price_additions, others)):
            prices = price(model, np.array(moved)).misfit if len(moved) else ()
            for term, least in zip(moved, prices, strict=True):
                margins.append(scorer.careful.fit(tuple({*terms} ^ {term})).misfit - least)
    return min(margins)
