import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from tests.support import dataset, r_answers


@pytest.mark.parametrize("r", r_answers("verbs"), ids=lambda r: f"{r['formula']} {r['weighted']}")
def test_update_subset_vcov_and_influence(r):
    d = dataset("MASS/birthwt").eval("w = 1 + age % 3").eval("trials = ftv + ptl + 1")
    d["lwt"] = d.lwt.mask(d.index.isin([2, 49]))
    options = {"weights": "w", "weight_type": "precision"} if r["weighted"] else {}
    if r["family"] == "gaussian":
        first = ms.lm(r["formula"], d, **options)
    else:
        link = "inverse" if r["family"] == "Gamma" else None
        first = ms.glm(r["formula"], d, family=r["family"], link=link, **options)
    fit = first.update(r["change"], subset="age >= 18 & lwt < 200")
    assert fit.nobs == r["nobs"]
    assert list(fit.coef.index) == list(fit.vcov.index) == list(fit.vcov) == list(r["coef"])
    assert_allclose(fit.coef, list(r["coef"].values()), 1e-6)
    assert_allclose(fit.vcov, np.array(r["vcov"]), 1e-6)
    expected = pd.DataFrame(r["influence"], r["rows"])
    pd.testing.assert_frame_equal(fit.influence()[:6], expected, rtol=1e-6, check_index_type=False)
