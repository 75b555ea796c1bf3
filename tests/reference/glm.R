source("tests/reference/common.R")
suppressPackageStartupMessages({
  library(MASS); library(nnet); library(splines); library(sandwich); library(car); library(logistf)
})

case <- function(data, formula, family, link = NULL, weights = NULL) {
  list(data = data, formula = formula, family = family, link = link, weights = weights)
}
binomial_links <- lapply(c("logit", "probit", "cloglog", "cauchit"), function(link) {
  case("MASS/birthwt", "low ~ age + log(lwt) + factor(race) + smoke + ht", "binomial", link)
})
cases <- c(binomial_links, list(
  case("liver", "disease ~ .", "binomial"),
  case("heart", "AHD ~ poly(Age, 2) + Chol + Ca + MaxHR * Oldpeak", "binomial"),
  case("MASS/birthwt", "low ~ smoke + ht", "binomial", "log"),
  case("MASS/birthwt", "low ~ smoke + ht", "binomial", "identity"),
  case("MASS/birthwt", "low ~ lwt + smoke", "binomial", weights = "age"),
  case("datasets/esoph", "cbind(ncases, ncontrols) ~ agegp + tobgp + alcgp", "binomial"),
  case("datasets/esoph", "cbind(ncases, ncontrols) ~ tobgp + alcgp", "quasibinomial"),
  case("MASS/menarche", "I(Menarche / Total) ~ Age", "binomial", "probit", "Total"),
  case("datasets/airquality", "log(Ozone) ~ ns(Temp, df = 3) + Solar.R * Wind + factor(Month)", "gaussian"),
  case("MASS/Cars93", "Price ~ Type + Origin * sqrt(Horsepower) + Rear.seat.room", "gaussian"),
  case("datasets/mtcars", "mpg ~ wt + I(wt^2) + factor(cyl) + offset(-hp / 100)", "gaussian", weights = "carb"),
  case("datasets/mtcars", "mpg ~ 0 + factor(cyl) + wt", "gaussian"),
  case("datasets/trees", "Volume ~ log(Girth) + log(Height)", "gaussian", "log"),
  case("datasets/mtcars", "mpg ~ wt + hp", "gaussian", "inverse"),
  case("MASS/Insurance", "Claims ~ factor(District) + Group + Age + offset(log(Holders))", "poisson"),
  case("datasets/warpbreaks", "breaks ~ wool * tension", "poisson", "sqrt"),
  case("datasets/warpbreaks", "breaks ~ wool + tension", "poisson", "identity"),
  case("MASS/epil", "y ~ 0 + lbase + lage", "poisson", weights = "period"),
  case("MASS/quine", "Days ~ Eth + Sex * Lrn + Age", "quasipoisson"),
  case("MASS/quine", "Days ~ Eth + Sex * Lrn + Age", "negative_binomial"),
  case("MASS/epil", "y ~ lbase + trt + offset(lage)", "negative_binomial", weights = "period"),
  case("MASS/quine", "Days ~ Eth + Age", "negative_binomial", "sqrt"),
  case("datasets/airquality", "Ozone ~ Temp + Wind", "gamma", "inverse"),
  case("datasets/airquality", "Ozone ~ Temp + Wind + Solar.R", "gamma", "log", "Month"),
  case("datasets/mtcars", "mpg ~ wt + hp", "gamma", "identity"),
  case("datasets/mtcars", "mpg ~ wt + hp", "inverse_gaussian"),
  case("datasets/mtcars", "mpg ~ wt + qsec", "inverse_gaussian", "log", "gear"),
  case("datasets/mtcars", "mpg ~ wt + qsec", "inverse_gaussian", "inverse"),
  case("datasets/mtcars", "mpg ~ wt + qsec", "inverse_gaussian", "identity")
))

tight <- glm.control(epsilon = 1e-15, maxit = 500)
fit_case <- function(spec, data) {
  arguments <- list(as.formula(spec$formula), data = data)
  if (!is.null(spec$weights)) arguments$weights <- data[[spec$weights]]
  if (spec$family == "gaussian" && is.null(spec$link)) return(do.call(lm, arguments))
  arguments$control <- tight
  link <- if (is.null(spec$link)) list() else list(link = spec$link)
  if (spec$family == "negative_binomial") {
    arguments$control <- glm.control(epsilon = 1e-13, maxit = 500)
    return(do.call(glm.nb, c(arguments, link)))
  }
  name <- switch(spec$family, gamma = "Gamma", inverse_gaussian = "inverse.gaussian", spec$family)
  arguments$family <- do.call(name, link)
  if (identical(spec$link, "log") && name == "binomial") arguments$start <- c(-1, 0, 0)
  do.call(glm, arguments)
}

# confint() interpolates a coarse profile, so the ends are found here by root search.
profile_end <- function(fit, column, side) {
  x <- model.matrix(fit)
  offset <- if (is.null(fit$offset)) 0 else fit$offset
  dispersion <- summary(fit)$dispersion
  rise <- function(value) {
    refit <- glm.fit(x[, -column, drop = FALSE], fit$y, fit$prior.weights, family = family(fit),
                     etastart = fit$linear.predictors, offset = offset + value * x[, column],
                     control = tight)
    (refit$deviance - fit$deviance) / dispersion - qchisq(0.95, 1)
  }
  rough <- suppressMessages(confint(fit, column))[side]
  uniroot(rise, rough + c(-0.02, 0.02) * sqrt(vcov(fit)[column, column]), tol = 1e-12)$root
}

describe <- function(spec) {
  data <- dataset(spec$data)
  fit <- suppressWarnings(fit_case(spec, data))
  table <- coef(summary(fit))
  is_glm <- inherits(fit, "glm")
  rows <- as.integer(head(rownames(model.frame(fit)), 4))
  scaled <- !spec$family %in% c("binomial", "poisson", "negative_binomial")
  dropped <- suppressWarnings(drop1(fit, test = if (scaled) "F" else "LRT"))[-1, ]
  answer <- c(spec, list(
    terms = rownames(table), table = unname(table), nobs = nobs(fit), deviance = deviance(fit),
    loglik = as.numeric(logLik(fit)), aic = AIC(fit), bic = BIC(fit), theta = fit$theta,
    null_deviance = fit$null.deviance, rows = rows - 1,
    predicted = unname(predict(fit, data[rows, ], type = "response")),
    residuals = sapply(c("deviance", "pearson", "working", "response"),
                       function(type) unname(head(residuals(fit, type), 4)), simplify = FALSE),
    robust = sapply(c("HC0", "HC1", "HC2", "HC3"),
                    function(type) unname(sqrt(diag(vcovHC(fit, type)))), simplify = FALSE),
    clustered = unname(sqrt(diag(vcovCL(fit, seq_len(nobs(fit)) %% 7)))),
    drop1 = list(terms = I(rownames(dropped)), df = I(dropped$Df), p = I(dropped[[ncol(dropped)]]))
  ))
  if (is_glm) {
    answer$link_se <- unname(predict(fit, data[rows, ], se.fit = TRUE)$se.fit)
    answer$profile <- tryCatch(suppressWarnings(sapply(1:2, profile_end, fit = fit, column = 2)),
                               error = function(e) NULL)
  } else {
    answer$r_squared <- with(summary(fit), c(r.squared, adj.r.squared, sigma, fstatistic[[1]]))
    answer$confint <- unname(confint(fit))
    for (kind in c("confidence", "prediction")) {
      answer[[kind]] <- unname(suppressWarnings(predict(fit, data[rows, ], interval = kind)))
    }
  }
  if (length(attr(terms(fit), "term.labels")) > 1 && attr(terms(fit), "intercept")) {
    answer$vif <- unname(as.matrix(suppressMessages(vif(fit)))[, 1])
  }
  answer
}

multinomial <- function(name, formula, weights = NULL) {
  data <- dataset(name)
  arguments <- list(as.formula(formula), data, trace = FALSE, reltol = 1e-16, maxit = 5000)
  if (!is.null(weights)) arguments$weights <- data[[weights]]
  fit <- do.call(multinom, c(arguments, Hess = TRUE))
  list(data = name, formula = formula, weights = weights, classes = fit$lev[-1],
       coef = unname(coef(fit)), std_error = unname(summary(fit)$standard.errors),
       deviance = deviance(fit), aic = AIC(fit), predicted = unname(head(fitted(fit), 3)))
}

firth <- function(name, formula) {
  control <- logistf.control(maxit = 500, gconv = 1e-11, xconv = 1e-11, lconv = 1e-11)
  fit <- logistf(as.formula(formula), dataset(name), control = control,
                 plcontrol = logistpl.control(maxit = 500, xconv = 1e-10, lconv = 1e-10))
  list(data = name, formula = formula,
       table = unname(cbind(coef(fit), sqrt(diag(vcov(fit))), fit$ci.lower, fit$ci.upper, fit$prob)))
}

nested <- function(data, small, large, family) {
  fits <- lapply(c(small, large), function(f) fit_case(case(data, f, family), dataset(data)))
  test <- if (family %in% c("gaussian", "quasipoisson")) "F" else "Chisq"
  table <- suppressWarnings(anova(fits[[1]], fits[[2]], test = test))
  list(data = data, small = small, large = large, family = family, p = table[2, ncol(table)])
}

# Ill-conditioned least squares. The tests work out the exact answers in rational arithmetic.
hard <- function(x, y) list(x = x, y = y, coef = sprintf("%a", coef(lm(y ~ x))))
longley_x <- unname(round(as.matrix(longley[, -7]) * 1000))
set.seed(1)
grid <- round(seq(-880, -310, length.out = 60))
ill_conditioned <- list(
  longley = hard(longley_x, round(longley$Employed * 1000)),
  wampler = hard(outer(0:20, 1:5, "^"), rowSums(outer(0:20, 0:5, "^"))),
  noisy_wampler = hard(outer(0:20, 1:5, "^"), rowSums(outer(0:20, 0:5, "^")) + round(rnorm(21, sd = 2e5))),
  degree_nine = hard(outer(1:25, 1:9, "^"), round(1000 * sin(1:25 / 4))),
  far_polynomial = hard(outer(grid, 1:4, "^"), round(1000 * cos(grid / 100))),
  huge_column = hard(cbind(round(runif(30) * 1e12), round(rnorm(30) * 10)), round(rnorm(30) * 100))
)

store(list(
  models = lapply(cases, describe),
  multinomial = list(
    multinomial("MASS/housing", "Sat ~ Infl + Type + Cont", "Freq"),
    multinomial("MASS/survey", "Smoke ~ Sex + scale(Pulse) + scale(Height)")
  ),
  firth = list(
    firth("MASS/birthwt", "low ~ age + lwt + factor(race) + smoke"),
    firth("datasets/mtcars", "am ~ factor(gear)")
  ),
  nested = list(
    nested("datasets/mtcars", "mpg ~ wt", "mpg ~ poly(wt, 2) + factor(cyl)", "gaussian"),
    nested("MASS/birthwt", "low ~ age", "low ~ age * smoke", "binomial"),
    nested("MASS/quine", "Days ~ Eth", "Days ~ Eth + Age", "quasipoisson"),
    nested("MASS/quine", "Days ~ Eth", "Days ~ Eth + Age", "negative_binomial")
  ),
  ill_conditioned = ill_conditioned
), "glm")
