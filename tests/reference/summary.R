# Printed summaries, influence measures and the numbers of coefficient tables.
source("tests/reference/common.R")
options(useFancyQuotes = FALSE, width = 80)
library(splines)

heart <- dataset("heart")
liver <- dataset("liver")
cars <- dataset("datasets/mtcars")
quine <- dataset("MASS/quine")
insurance <- dataset("MASS/Insurance")
esoph <- dataset("datasets/esoph")
tight <- glm.control(epsilon = 1e-15, maxit = 100)
# One more step, so that R's weights and errors belong to its final estimates.
settled <- function(formula, data, family) {
  first <- suppressWarnings(glm(formula, family, data, control = tight))
  start <- replace(coef(first), is.na(coef(first)), 0)
  suppressWarnings(glm(formula, family, data, start = start, control = tight))
}

fits <- list(
  linear = lm(MaxHR ~ Age * Sex + ChestPain + Ca, heart),
  weighted = lm(mpg ~ wt + hp, cars, weights = carb),
  aliased = lm(mpg ~ wt + I(2 * wt) + hp, cars),
  mean = lm(mpg ~ 1, cars),
  no_intercept = lm(mpg ~ 0 + factor(cyl), cars),
  scientific = lm(mpg ~ I(disp^3) + wt, cars),
  no_stars = lm(I(qsec - 18) ~ drat, cars),
  few_rows = lm(mpg ~ wt, head(cars, 6)),
  long_names = lm(Age ~ Alamine_Aminotransferase:Aspartate_Aminotransferase + Gender, liver),
  logistic = settled(disease ~ ., liver, binomial),
  trials = settled(cbind(ncases, ncontrols) ~ alcgp, esoph, binomial),
  poisson = settled(Claims ~ Age + offset(log(Holders)), insurance, poisson),
  quasi = settled(Days ~ Eth + Age, quine, quasipoisson),
  gamma = settled(mpg ~ wt + hp, cars, Gamma),
  negative_binomial = MASS::glm.nb(Days ~ Eth + Age, quine, control = glm.control(1e-12, 100)),
  multinomial = nnet::multinom(ChestPain ~ Oldpeak + Sex, heart, trace = FALSE, reltol = 1e-16)
)
printed <- lapply(fits, function(fit) capture.output(print(summary(fit))))

influence <- lapply(fits[c("weighted", "trials", "gamma", "poisson")], function(fit) {
  lapply(list(
    leverage = hatvalues(fit), cooks_distance = cooks.distance(fit), std_deviance = rstandard(fit),
    std_pearson = if (inherits(fit, "glm")) rstandard(fit, type = "pearson") else rstandard(fit)
  ), unname)
})

ratios <- function(fit, name, per = 1) {
  unname(exp(per * c(coef(fit)[name], confint.default(fit)[name, ])))
}
used <- heart[!is.na(heart$Thal), ]
main <- settled(AHD ~ Age + ChestPain + Thal + ns(MaxHR, 3), heart, binomial)
wald <- function(covariance) {
  tested <- c("Thalnormal", "Thalreversable")
  car::linearHypothesis(main, tested, vcov. = covariance)[2, "Pr(>Chisq)"]
}
among_men <- settled(AHD ~ Age * relevel(Sex, "Male") + log2(Chol), heart, binomial)
insurance$w <- rep(1:4, 16)
crude_rate <- glm(Claims ~ District + offset(log(Holders)), poisson, insurance, w, control = tight)
typical <- data.frame(Age = c(29, 77), Sex = "Male", Chol = median(heart$Chol))
curve <- predict(settled(AHD ~ Age + Sex + Chol, heart, binomial), typical, se.fit = TRUE)

store(list(
  printed = printed,
  influence = influence,
  age_per_iqr = ratios(main, "Age", IQR(used$Age)),
  iqr = IQR(used$Age),
  thal = list(rows = c(table(used$Thal)), events = c(table(used$Thal[used$AHD == "Yes"]))),
  whole_terms = drop1(main, test = "LRT")[-(1:2), "Pr(>Chi)"],
  whole_f = drop1(fits$linear, test = "F")["ChestPain", "Pr(>F)"],
  wald = list(
    usual = wald(vcov(main)), robust = wald(sandwich::vcovHC(main, "HC3"))
  ),
  among_men = ratios(among_men, "Age", 10),
  doubling = ratios(among_men, "log2(Chol)"),
  crude_age = ratios(settled(AHD ~ Age, used, binomial), "Age"),
  crude_rate = ratios(crude_rate, "District"),
  curve = lapply(c(0, -1, 1), function(k) unname(plogis(curve$fit + k * qnorm(0.975) * curve$se.fit)))
), "summary")
