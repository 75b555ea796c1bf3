"""The model file's format, written out: docs/extending.md says how to change it.

Tags and keys are on users' disks, and never change. What they map to may be renamed or moved.
"""

from typing import Any, NamedTuple


class Added(NamedTuple):
    """A key that came with a later `version`. A file without it means the `default`."""

    field: str
    version: int
    default: Any


class Record(NamedTuple):
    """A tag on disk, the class at its `home`, and the `version` that brought it.

    `fields` has a word for each key: "key", or "key=attribute" where the two differ. A fit's
    `summaries` are written alike, and lead to the `remembered` properties that are saved with it.
    """

    tag: str
    home: str
    fields: str
    added: tuple[Added, ...] = ()
    summaries: str = ""
    version: int = 1


_FIT = "procedure model cohort seed study summaries"
_OF_GLM = """
    goodness=statistics.goodness level_counts pearson_dispersion=statistics.pearson_dispersion
    quartile_ranges real_deviance=statistics.real_deviance real_root=statistics.real_root
    theta_std_error=statistics.theta_std_error time_columns
    usual_inference=statistics.usual_inference whole_terms robust=statistics.robust
    after_selection=statistics.after_selection selective_sums selective_curves shapes spreads
    overfilled pooled=statistics.pooled ranking risk_errors intraclass known_groups imprint
"""
_OF_LASSO = "level_counts quartile_ranges separated time_columns shapes spreads ranking imprint"
_OF_ADJUSTED = """
    level_counts quartile_ranges time_columns shapes spreads intraclass known_groups imprint
"""

# Version 1 keeps a note as its text alone. These endings of stored notes are advice.
ADVICE = (
    ': criterion="ebic" allows for their number.',
    ". Give max_terms= to go further, or use ms.lasso.",
    ". Any p-values and intervals ignore this, so they are too optimistic; ms.validate does not.",
)

# These summaries came with version 2, and are left out where a fit has none.
LATER_SUMMARIES = (
    "robust", "after_selection", "selective_sums", "selective_curves", "shapes", "spreads",
    "overfilled", "pooled", "ranking", "risk_errors", "every_size", "intraclass", "known_groups",
    "imprint",
)  # fmt: skip

# These need version 2.
LATER_FAMILIES = ("cox", "ordinal", "conditional")

# A formula that calls any other function, or compares with a date, needs version 2.
FIRST_FUNCTIONS = """
    ( + * / ^ : %% %/% %in% < <= > >= == != & | ! I offset c cbind log log2 log10 log1p exp sqrt abs
    sin cos floor ceiling pmin pmax ifelse mean median sd min max quantile scale factor as.factor
    as.numeric relevel C Treatment cut poly ns bs
"""

# Why a class that the format lacks has no place in it.
REFUSALS = {
    "modelsel.formula.transforms.Ranks": (
        "rank() needs every training value, and a model file holds no row of data. To save the "
        "model, use a spline, such as rcs(x, 4), or cut(x, quantile(x), include.lowest = TRUE)."
    ),
}

RECORDS = (
    # What every fit holds.
    Record("Procedure", "core.procedure.Procedure", "formula steps learner"),
    Record("Steps", "core.sample.Steps", "on_columns on_sample",
           (Added("imputer", 2, None), Added("learned", 2, None))),
    Record("Model", "core.model.Model", "outcome pipeline estimate correction",
           (Added("hazards", 2, None),)),
    Record("Hazards", "core.hazards.Hazards", "coef centre times strata steps ends null_space",
           version=2),
    Record("Pipeline", "core.model.Pipeline", "column_maps encoding matrix_maps"),
    Record("Correction", "core.balancing.Correction", "shift notes"),
    Record("Outcome", "outcomes.outcome.Outcome", "label family classes pools_rest",
           (Added("follow_up", 2, None),)),
    Record("FollowUp", "outcomes.outcome.FollowUp",
           "time status event censored competing has_start strata ends horizon", version=2),
    Record("Family", "solvers.families.Family", "name link theta n_classes",
           (Added("ties", 2, None), Added("random", 2, None))),
    Record("Cohort", "core.study.Cohort",
           "n_rows nobs n_incomplete missing class_sizes weights labels notes",
           (Added("weight_type", 2, "precision"), Added("cluster", 2, None),
            Added("n_clusters", 2, 0), Added("robust", 2, None), Added("subset", 2, None),
            Added("n_outside", 2, 0), Added("n_groups", 2, 0), Added("imputations", 2, 1),
            Added("n_sets", 2, 0))),
    Record("Spread", "core.predictor_shapes.Spread", "typical low high levels", version=2),
    Record("Shape", "core.predictor_shapes.Shape", "low high rise bends", version=2),
    # The formula, and what it learned.
    Record("Formula", "formula.terms.Formula",
           "text response terms variables offsets intercept typed notes",
           (Added("strata", 2, ()), Added("random", 2, None))),
    Record("RandomPart", "formula.terms.RandomPart", "text group formula", version=2),
    Record("Call", "formula.expressions.Call", "function args tags at",
           (Added("package", 2, ""),)),
    Record("Literal", "formula.expressions.Literal", "text value at"),
    Record("Encoding", "formula.encoding.Encoding", "formula layout parts learned notes outcome",
           (Added("random", 2, None),)),
    Record("Layout", "formula.layout.Layout", "names terms intercept sliceable"),
    Record("TermLayout", "formula.layout.TermLayout", "label start stop parts"),
    Record("Part", "formula.layout.Part", "label sources kind levels reference suffixes",
           (Added("contrast", 2, "poly"), Added("scores", 2, ()))),
    Record("Bins", "formula.transforms.Bins", "breaks labels right closed"),
    Record("Levels", "formula.transforms.Levels", "levels", (Added("numbers", 2, ()),)),
    Record("Polynomial", "formula.transforms.Polynomial", "centres norms"),
    Record("Scaling", "formula.transforms.Scaling", "centre spread"),
    Record("Spline", "formula.transforms.Spline", "knots boundary degree natural intercept"),
    Record("Summary", "formula.transforms.Summary", "values"),
    Record("BinNumbers", "formula.transforms.BinNumbers", "bins", version=2),
    Record("RestrictedSpline", "formula.functions.splines.RestrictedSpline",
           "knots boundary degree natural intercept", version=2),
    Record("LinearSpline", "formula.functions.splines.LinearSpline", "knots", version=2),
    Record("CardinalSpline", "formula.functions.splines.CardinalSpline",
           "knots boundary cyclic means", version=2),
    Record("TensorProduct", "formula.functions.splines.TensorProduct", "margins means", version=2),
    # Preparation steps, each before what it learns.
    Record("Impute", "prep.imputation.Impute", "method"),
    Record("Filling", "prep.filling.Filling", "numbers levels notes"),
    Record("MultipleImputation", "prep.multiple.step.MultipleImputation",
           "m auxiliary is_pooled", version=2),
    Record("GivenImputations", "prep.multiple.given.GivenImputations", "", version=2),
    Record("ConditionalMeans", "prep.multiple.conditional_means.ConditionalMeans",
           "codings centre spread loadings bounds notes", version=2),
    Record("Coding", "prep.multiple.coding.Coding", "name levels is_factor shift", version=2),
    Record("Discretize", "prep.discretizing.Discretize", "bins columns"),
    Record("Cutting", "prep.discretizing.Cutting", "bins notes"),
    Record("Prune", "prep.filters.Prune", "correlation constant"),
    Record("Screen", "prep.filters.Screen", "k by"),
    Record("Filtered", "prep.filters.Filtered", "layout notes"),
    Record("Scale", "prep.rescaling.Scale", "method"),
    Record("Rescaling", "prep.rescaling.Rescaling", "centre spread layout notes"),
    Record("Pca", "prep.rescaling.Pca", "k standardize"),
    Record("Projection", "prep.rescaling.Projection", "source centre loadings layout notes"),
    Record("Balance", "prep.balancing.Balance", "method correct"),
    # Generalised linear models.
    Record("LinearFit", "models.glm.fit.LinearFit", _FIT, summaries=_OF_GLM),
    Record("GlmLearner", "models.glm.learner.GlmLearner", "firth"),
    Record("LinearEstimate", "models.glm.learner.LinearEstimate", "solution"),
    Record("Solution", "solvers.regression.Solution",
           "family coef root aliased limits deviance iterations converged",
           (Added("null_space", 2, None), Added("uncertainty", 2, None))),
    Record("Goodness", "models.glm.statistics.Goodness", "loglik null_deviance rounds_weights"),
    Record("Inference", "inference.wald.Inference",
           "estimate std_error statistic p_value conf_low conf_high"),
    Record("WholeTerms", "models.glm.term_tests.WholeTerms", "p_values test"),
    Record("Robust", "inference.sandwich.Robust", "name root dfs effective_rank", version=2),
    Record("Pooled", "inference.pooling.Pooled", "within between complete_dfs", version=2),
    # Random effects.
    Record("Variation", "solvers.families.Variation", "width entries residual", version=2),
    Record("Uncertainty", "solvers.mixed.uncertainty.Uncertainty",
           "whitener wobbles firm_wobbles bias covariance_root nodes restricted", version=2),
    Record("KnownGroups", "models.glm.mixed.groups.KnownGroups", "labels effects", version=2),
    Record("GroupEffects", "solvers.mixed.effects.GroupEffects", "values covariances pulls",
           version=2),
    # Searches.
    Record("SearchFit", "selection.search.fit.SearchFit", _FIT, summaries=f"{_OF_GLM} every_size"),
    Record("Stepwise", "selection.search.stepwise.Stepwise", "criterion keep max_terms direction",
           (Added("size", 2, None),)),
    Record("BestSubsets", "selection.search.best_subsets.BestSubsets",
           "criterion keep max_terms method n_best", (Added("size", 2, None),)),
    Record("SearchEstimate", "selection.search.record.SearchEstimate", "solution path",
           (Added("near_best", 2, None),)),
    Record("SearchPath", "selection.search.record.SearchPath",
           "candidates terms df figures chosen cautions=notes",
           (Added("design_effects", 2, None),)),
    Record("AfterSelection", "inference.after_selection.result.AfterSelection",
           "method reason rarity coefficients terms rivals", version=2),
    Record("Truncation", "inference.after_selection.result.Truncation",
           "estimate unit region full", version=2),
    Record("FullModel", "inference.after_selection.result.FullModel",
           "estimate std_error df", version=2),
    Record("TermTruncation", "inference.after_selection.result.TermTruncation",
           "label length df region least_p_value", version=2),
    Record("Rival", "inference.after_selection.result.Rival",
           "term left_out correlation", version=2),
    Record("SelectiveCurve", "models.glm.curves.SelectiveCurve", "rises bend_p", version=2),
    # The lasso.
    Record("RefitFit", "selection.lasso.refit.RefitFit", _FIT, summaries=_OF_GLM, version=2),
    Record("LassoRefit", "selection.lasso.refit.LassoRefit", "lasso", version=2),
    Record("RefitEstimate", "selection.lasso.refit.RefitEstimate", "solution penalty",
           (Added("adaptation", 2, None),), version=2),
    Record("LassoFit", "selection.lasso.fit.LassoFit", _FIT, summaries=_OF_LASSO),
    Record("LassoLearner", "selection.lasso.learner.LassoLearner",
           "l1_ratio folds rule measure lambdas keep whole_terms gammas n_jobs",
           (Added("kind", 2, "lasso"),)),
    Record("LassoEstimate", "selection.lasso.learner.LassoEstimate",
           "family coef penalty gamma record"),
    Record("PathRecord", "selection.lasso.learner.TunedPath",
           "candidates path lambdas gammas curve notes", (Added("adaptation", 2, None),)),
    Record("Adaptation", "selection.lasso.learner.Adaptation", "factors scale ridge", version=2),
    Record("Path", "solvers.lasso.path.Path",
           "penalties columns coef relaxed spread converged held_out_mse"),
    Record("Curve", "selection.lasso.cross_validation.CrossValidation",
           "measure n_folds loss std_error"),
    # Shrunk, recalibrated and published models.
    Record("AdjustedFit", "clinic.adjusted.AdjustedFit", _FIT, summaries=_OF_ADJUSTED, version=2),
    Record("PublishedFit", "clinic.published_equation.PublishedFit", _FIT, summaries=_OF_ADJUSTED,
           version=2),
    Record("AdjustedEstimate", "clinic.adjusted.AdjustedEstimate", "solution factor others",
           version=2),
    Record("Shrinking", "clinic.shrinkage.Shrinking", "learner resampling search estimator",
           version=2),
    Record("Recalibrating", "clinic.recalibration.Recalibrating", "earlier what", version=2),
    Record("Published", "clinic.published_equation.Published", "is_settled event censored",
           version=2),
    # Chow-Liu trees.
    Record("ChowLiuFit", "models.learners.chow_liu.ChowLiuFit", _FIT,
           summaries="time_columns spreads imprint"),
    Record("ChowLiuLearner", "models.learners.chow_liu.ChowLiuLearner", "pseudocount levels"),
    Record("ChowLiuEstimate", "models.learners.chow_liu.ChowLiuEstimate",
           "nodes shares trees is_binary"),
    Record("Nodes", "models.learners.chow_liu.Nodes", "labels starts ramp sizes low high"),
    Record("Tree", "solvers.chow_liu.Tree", "order parents information table"),
)  # fmt: skip
