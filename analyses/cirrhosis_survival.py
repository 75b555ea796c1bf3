# %% [markdown]
# ---
# title: "From survival curves to a validated risk"
# subtitle: "The Mayo Clinic's patients with primary biliary cholangitis"
# ---
#
# From 1974 to 1984 the Mayo Clinic gave 312 patients penicillamine or a placebo at random, and
# followed 106 more who stayed out of the trial. Some died, and some had a liver transplant. The
# data are `pbc` of R's survival package.

# %%
import modelsel as ms

patients = ms.datasets.cirrhosis()
trial, others = patients[patients["drug"].notna()], patients[patients["drug"].isna()]

# %% [markdown]
# ## The trial
#
# A transplant ends a patient's follow-up, but is not censoring: it tends to go to the sickest.
# So we take it as a competing event, and draw the share who died without one.

# %%
curves = ms.kaplan_meier("Surv(days, status) ~ drug", trial, event="death")
curves.table(times=[1825]).show()

# %%
# | fig-alt: "The cumulative incidence of death over days of follow-up. The curves for penicillamine and placebo overlap throughout."
curves.plot()

# %% [markdown]
# The drug made no difference that this trial could see. The hazard ratio says the same, and so does
# the adjusted difference in the risk of death by five years.

# %%
MAYO = "age + log(bilirubin) + log(albumin) + edema + log(prothrombin)"
adjusted = ms.cox(f"Surv(days, status) ~ drug + {MAYO}", trial, event="death")
adjusted.show()
ms.effects(adjusted, "drug", horizon=1825).show()

# %% [markdown]
# ## A prognostic model
#
# The five covariates above are those of the Mayo Clinic's risk score. Would a search among all the
# measurements have done better? Each model is built again in every fold, with its own imputations.

# %%
CANDIDATES = (
    f"Surv(days, status) ~ {MAYO} + sex + ascites + hepatomegaly + spiders + stage"
    " + log(cholesterol) + log(copper) + log(ast) + log(triglycerides) + platelets"
)
shared = {"event": "death", "prepare": ms.prep.impute(m=5)}
mayo = ms.cox(f"Surv(days, status) ~ {MAYO}", trial, event="death")
search = ms.step(CANDIDATES, trial, criterion="bic", **shared)
models = {"Mayo": mayo, "Search": search, "Lasso": ms.lasso(CANDIDATES, trial, **shared)}
ms.compare(models, horizon=1825, repeats=1).show()

# %% [markdown]
# They cannot be told apart, although the comparison favours the Mayo terms, which were chosen on
# these same patients.
#
# ## Do the hazard ratios hold throughout?

# %%
drift = ms.proportional_hazards(mayo)
drift.show()

# %%
# | fig-alt: "Five log hazard ratios over days of follow-up. Those of oedema and prothrombin time fall towards zero."
figure = drift.plot()

# %% [markdown]
# There are signs that the effects of prothrombin time and oedema fade, so read their hazard ratios
# as averages over follow-up.
#
# ## The patients outside the trial
#
# They played no part in building the model, so they are its fairest test.

# %%
checked = ms.validate(mayo, data=others, horizon=1825)
checked.show()

# %%
# | fig-alt: "Observed against predicted risk of death by five years, outside the trial. The curve's wide band holds the diagonal."
ms.calibration(checked).plot()
