# Nomograms, and models updated to a new cohort. Needs rms, survival, MASS and jsonlite.
source("tests/reference/common.R")
suppressMessages(library(rms))
library(survival)
heart <- na.omit(dataset("heart"))
cirrhosis <- dataset("cirrhosis")
cirrhosis$died <- as.numeric(cirrhosis$status == "death")

rulers <- function(data, make) {
  assign("ranges", datadist(data), envir = globalenv())
  options(datadist = "ranges")
  found <- nomogram(make(data))
  own <- unname(Filter(function(x) is.list(x) && !is.null(x$points), unclass(found)))
  list(rulers = lapply(own, function(x) list(name = names(x)[1], values = x[[1]], points = x$points)),
       per_unit = attr(found, "info")$sc, totals = found$total.points$x)
}
nomograms <- list(
  logistic = rulers(heart, function(d) lrm(AHD ~ Age + Sex + ChestPain + rcs(MaxHR, 4) + Ca, d, eps = 1e-12)),
  interaction = rulers(heart, function(d) ols(MaxHR ~ Age * Sex + pol(RestBP, 2) + log(Chol), d)),
  ordinal = rulers(heart, function(d) lrm(Ca ~ Age + Thal + Oldpeak, d, eps = 1e-12)),
  cox = rulers(cirrhosis[c("days", "died", "age", "albumin", "sex")],
               function(d) cph(Surv(days, died) ~ age + rcs(albumin, 3) + sex, d, eps = 1e-8))
)

# A model of the odd rows, updated to the even ones.
old <- heart[c(TRUE, FALSE), ]
new <- heart[c(FALSE, TRUE), ]
tight <- glm.control(1e-13)
of_glm <- function(formula, family) {
  new$lp <- predict(glm(formula, family, old, control = tight), new)
  refit <- function(right) unname(fitted(glm(update(formula, right), family, new, control = tight)))
  list(intercept = refit(. ~ offset(lp)), slope = refit(. ~ lp))
}
of_ordinal <- function() {
  fit <- function(formula, d) MASS::polr(formula, d, control = list(reltol = 1e-15, maxit = 1e4))
  new$lp <- drop(as.matrix(new[c("Age", "Oldpeak")]) %*% coef(fit(factor(Ca) ~ Age + Oldpeak, old)))
  list(intercept = unname(fitted(fit(factor(Ca) ~ offset(lp), new))),
       slope = unname(fitted(fit(factor(Ca) ~ lp, new))))
}
of_cox <- function() {
  new <- cirrhosis[c(FALSE, TRUE), ]
  new$lp <- predict(coxph(Surv(days, died) ~ age + log(bilirubin), cirrhosis[c(TRUE, FALSE), ]), new)
  risks <- function(fit) drop(1 - summary(survfit(fit, new), times = 1825)$surv)
  list(intercept = unname(risks(coxph(Surv(days, died) ~ lp, new, init = 1, iter.max = 0))),
       slope = unname(risks(coxph(Surv(days, died) ~ lp, new))))
}
store(list(nomograms = nomograms,
           logistic = of_glm(AHD ~ splines::ns(Age, 3) + Sex + Thal, binomial()),
           poisson = of_glm(Ca ~ Age + Oldpeak, poisson()),
           linear = of_glm(MaxHR ~ Age + ExAng, gaussian()),
           ordinal = of_ordinal(), cox = of_cox()), "clinic")
