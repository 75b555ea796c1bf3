# Tests of whole terms, for fit.statsmodels. Needs car, nnet, sandwich and jsonlite.
source("tests/reference/common.R")
heart <- dataset("heart")
by_term <- function(table, column) as.list(setNames(table[[column]], trimws(rownames(table))))

linear <- function(formula, weights = NULL) {
  heart$w <- if (is.null(weights)) 1 else heart[[weights]]
  fit <- lm(as.formula(formula), heart, weights = w)
  answers <- list(formula = formula, weights = weights, I = by_term(anova(fit), "F value"),
                  II = by_term(car::Anova(fit), "F value"))
  if (!anyNA(coef(fit))) answers$III <- by_term(car::Anova(fit, type = 3), "F value")
  answers
}
general <- function(formula, family) {
  fit <- glm(as.formula(formula), family, heart, control = glm.control(1e-13))
  tests <- car::Anova(fit, type = 3, test.statistic = "Wald")
  list(formula = formula, family = family, wald = by_term(tests, "Chisq"))
}
classes <- function(formula) {
  fit <- nnet::multinom(as.formula(formula), heart, reltol = 1e-15, maxit = 1000, trace = FALSE)
  b <- c(t(coef(fit)))
  owner <- rep(c("(Intercept)", labels(terms(fit)))[attr(model.matrix(fit), "assign") + 1], 2)
  wald <- function(term) {
    at <- owner == term
    drop(b[at] %*% solve(vcov(fit)[at, at], b[at]))
  }
  list(formula = formula, family = "multinomial", wald = sapply(unique(owner), wald, simplify = FALSE))
}
library(splines)
robust <- lm(MaxHR ~ Age + ChestPain, heart)
store(list(
  linear = list(
    linear("MaxHR ~ ChestPain * Sex + ns(Age, 3) + log(Chol)"),
    linear("MaxHR ~ Thal * poly(Age, 2) + Sex", "Chol"),
    linear("MaxHR ~ 0 + Thal + Age + offset(RestBP / 2)"),
    linear("MaxHR ~ Age + Sex + I(0 * Chol)")),
  aliased = linear("MaxHR ~ Age + I(2 * Age) + Thal"),
  general = list(
    general("AHD ~ ChestPain + Sex * Age + bs(MaxHR, 4)", "binomial"),
    general("Ca ~ Thal + Sex + offset(log(Age))", "poisson"),
    classes("Thal ~ ChestPain + Age")),
  robust = by_term(car::Anova(robust, vcov. = sandwich::vcovHC(robust, "HC3")), "F")
), "statsmodels")
