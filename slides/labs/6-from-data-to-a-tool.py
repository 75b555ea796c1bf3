# %% [markdown]
# # Lab 6: from data to a tool
#
# You will predict death or a liver transplant within five years, from a clinic with only a few
# blood tests, and end with a calculator. The patients are the lecture's, from 1974 to 1984, so the
# result is for learning and not for care.

# %%
import numpy as np
import pandas as pd
from checks import checking

import modelsel as ms

patients = ms.datasets.cirrhosis()
patients["years"] = patients["days"] / 365.25
patients["failure"] = patients["status"] != "censored"
patients.attrs["labels"]["failure"] = "death or transplant"
trial, others = patients[patients["drug"].notna()], patients[patients["drug"].isna()]

formula = "Surv(years, failure) ~ age + log2(bilirubin) + albumin + platelets"
trial[["years", "failure", "age", "bilirubin", "albumin", "platelets"]].head()

# %% [markdown]
# ## 1. Kaplan and Meier by hand
#
# At each time when an event happens, a share of those still at risk get past it. Survival is the
# product of those shares. A patient is at risk at time t if their `years` is at least t.


# %% exercise
def survival(data, horizon):
    """The chance of no failure up to and including the horizon."""
    alive = 1.0
    for time in np.unique(data["years"][data["failure"] & (data["years"] <= horizon)]):
        events = (data["failure"] & (data["years"] == time)).sum()
        alive *= 1 - events / (data["years"] >= time).sum()
    return alive


# %% check
with checking():
    four = pd.DataFrame({"years": [1, 2, 3, 4], "failure": [True, False, True, False]})
    assert np.isclose(survival(four, 1), 3 / 4), "Of four at risk, three get past the first event."
    assert np.isclose(survival(four, 3), 3 / 8), "A censored patient is no longer at risk."
    curve = ms.kaplan_meier("Surv(years, failure) ~ 1", trial)
    expected = curve.tidy(times=[5])["estimate"].item()
    assert np.isclose(survival(trial, 5), expected), "Two events at one time are one step."
    print(f"The risk by five years is {1 - expected:.1%}.")

# %% [markdown]
# ## 2. How many coefficients can we afford?
#
# Suppose that earlier models of this outcome had a Cox and Snell's R² of 0.3.

# %%
plan = {
    "r2": 0.3,
    "horizon": 5,
    "rate": trial["failure"].sum() / trial["years"].sum(),
    "follow_up": trial["years"].mean(),
}
ms.sample_size(parameters=4, **plan)

# %% exercise
# The most parameters for which ms.sample_size(...).n is no more than len(trial).
affordable = max(k for k in range(1, 30) if ms.sample_size(parameters=k, **plan).n <= len(trial))

# %% check
with checking(affordable):
    assert affordable > 4, "We can afford more than the four of our formula."
    assert ms.sample_size(parameters=affordable, **plan).n <= len(trial), "That is too many."
    assert ms.sample_size(parameters=affordable + 1, **plan).n > len(trial), "Try more."

# %% [markdown] solution
# That is the budget for everything that we would consider: candidates, and the extra coefficients
# of any splines. A search among all the columns of these data would overspend it.

# %% [markdown]
# ## 3. Keep the patients with gaps
#
# A few patients lack a platelet count. Fit `formula` to `trial` with `ms.cox`, twice.

# %% exercise
# As it comes, which drops them.
complete = ms.cox(formula, trial)
# With prepare=ms.prep.impute(), and then .at_horizon(5), so that its risks are by five years.
fit = ms.cox(formula, trial, prepare=ms.prep.impute()).at_horizon(5)

# %% check
with checking(complete, fit):
    assert complete.nobs < len(trial) == fit.nobs, "Only the second should keep every patient."
    assert fit.horizon == 5, "Add .at_horizon(5)."
    assert np.allclose(complete.coef, fit.coef, rtol=0.1, atol=0.001), "Use the same formula."
    ms.table({"Complete cases": complete, "Imputed": fit}).show()

# %% [markdown] solution
# With so few gaps the estimates hardly differ. But the imputing model can also give a risk to a new
# patient whose count is missing.

# %% [markdown]
# ## 4. From a hazard ratio to a risk
#
# In Cox's model, multiplying the hazard by a ratio raises survival to the power of that ratio.


# %% exercise
def risk_after(before, hazard_ratio):
    """A patient's risk once their hazard is multiplied by hazard_ratio."""
    return 1 - (1 - before) ** hazard_ratio


# %% check
with checking(fit):
    assert np.isclose(risk_after(0.5, 2), 0.75), "Go from risk to survival, and come back."
    pair = pd.DataFrame({"age": 50, "bilirubin": [2, 4], "albumin": 3.5, "platelets": 250})
    before, after = fit.predict(pair)
    doubling = np.exp(fit.coef["log2(bilirubin)"])
    assert np.isclose(risk_after(before, doubling), after), "Raise survival to the power."
    print(f"Twice the bilirubin is {doubling:.2f} times the hazard: {before:.0%} to {after:.0%}.")

# %% [markdown]
# ## 5. Shrink it, freeze it, and test it outside

# %% exercise
# The model after ms.shrink.
final = ms.shrink(fit)
# Its validation with data=others.
outside = ms.validate(final, data=others)
# Read outside's table. Does it rule out that the risks are a fifth too low, which would be an
# observed/expected ratio of 1.25? True or False.
rules_it_out = False

# %% check
with checking(final, outside, rules_it_out):
    assert final.factor < 1, "Shrink the model of exercise 3."
    outside.show()
    ratio = outside.tidy().set_index("metric").loc["observed_expected"]
    assert ratio["conf_high"] - ratio["conf_low"] > 0.4, "Give data=others."
    assert rules_it_out == (ratio["conf_high"] < 1.25), "Look at the interval, not the estimate."

# %% [markdown] solution
# The ratio is near one, but its interval is wide. This cohort has too few events to certify the
# model. It could only have exposed a large fault.

# %% [markdown]
# ## 6. Net benefit by hand
#
# To keep the arithmetic simple, take only the outside patients whose fate at three years is known.
# What does that do to the share who failed?

# %%
known = others[others["failure"] | (others["years"] >= 3)]
failed = (known["failure"] & (known["years"] <= 3)).to_numpy()


# %% exercise
def net_benefit(risk, failed, threshold):
    """Refer those whose risk is at least the threshold. risk and failed are arrays."""
    referred = risk >= threshold
    odds = threshold / (1 - threshold)
    return (referred & failed).mean() - (referred & ~failed).mean() * odds


# %% check
with checking(final):
    everyone = np.ones(len(failed))
    assert np.isclose(net_benefit(everyone, failed, 0), failed.mean()), "Divide by all patients."
    risk = final.predict(known, horizon=3).to_numpy()
    expected = ms.decision_curve(failed, risk, thresholds=[0.2]).tidy()["net_benefit"].item()
    assert np.isclose(net_benefit(risk, failed, 0.2), expected), "A false alarm weighs t / (1 - t)."
    print(f"The model {expected:.3f}, referring everyone {net_benefit(everyone, failed, 0.2):.3f}")
    ms.decision_curve(outside).plot()

# %% [markdown] solution
# Dropping the censored overstates the risk a little, as the lecture showed. The plot, which is for
# five years, does it properly: it weights the patients who were followed to stand for the rest.

# %% [markdown]
# ## 7. Hand it over

# %% exercise
# Write "risk.html" with ms.calculator, which returns the file's path. Give it validation=outside,
# and a population= that says whom it is for.
page = ms.calculator(
    final,
    "risk.html",
    validation=outside,
    population="For teaching only: Mayo Clinic patients with biliary cholangitis, 1974 to 1984.",
)

# %% check
with checking(final, page):
    assert "Platelets" in page.read_text(encoding="utf-8"), "Pass the final model."
    patient = {"age": [60], "bilirubin": [2], "albumin": [3.2], "platelets": [200]}
    print(f"Open {page.name}, and enter {patient}.")
    print(f"It should say {final.predict(patient).item():.0%}.")
    final.plot("nomogram")

# %% [markdown]
# ## To go further
#
# Work out the same patient's risk on the nomogram. Then write `ms.report(final, "report.html")`,
# and read it as a reviewer would. What can only you, and no software, add to it?
