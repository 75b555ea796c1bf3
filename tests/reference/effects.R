source("tests/reference/common.R")
suppressMessages({library(marginaleffects); library(emmeans); library(splines); library(survey)})
options(marginaleffects_safe = FALSE)

births <- dataset("MASS/birthwt")
births$race <- factor(c("white", "black", "other")[births$race])
births$w <- 1 + births$ftv + births$lwt %% 3
births$site <- seq_len(nrow(births)) %% 9
births$size <- cut(births$bwt, c(0, 2500, 3200, Inf), c("a", "b", "c"))
insurance <- dataset("MASS/Insurance")
insurance$District <- factor(insurance$District)
esoph <- dataset("datasets/esoph")
esoph$trials <- esoph$ncases + esoph$ncontrols
expanded <- births[rep(seq_len(nrow(births)), births$w), ]
tight <- glm.control(1e-15, 200)
design <- svydesign(~1, weights = ~w, data = births)

# marginaleffects differentiates numerically, so it is given central differences of a fair size.
exact <- list("fdcenter", eps = 1e-6)
kept <- function(found) {
  found <- as.data.frame(found)
  list(estimate = I(found$estimate), std_error = I(found$std.error))
}
on_grid <- function(found) {
  found <- as.data.frame(summary(found, infer = TRUE))
  at <- which(names(found) == "SE")
  list(estimate = I(found[[at - 1]]), std_error = I(found$SE), conf_low = I(found[[at + 2]]),
       conf_high = I(found[[at + 3]]), p_value = I(found$p.value))
}
averages <- function(model, factor, number = NULL, ...) {
  step <- if (identical(class(model), "lm")) list("fdcenter", eps = 1) else exact
  type <- if (inherits(model, "multinom")) "probs" else "response"
  both <- function(f, ...) kept(f(model, ..., type = type, numderiv = step))
  found <- list(
    means = both(avg_predictions, variables = factor, ...),
    difference = both(avg_comparisons, variables = factor, ...),
    ratio = both(avg_comparisons, variables = factor, comparison = "ratio", ...))
  if (!is.null(number)) {
    found$slope <- both(avg_slopes, variables = number, eps = 1e-3, ...)
    found$between <- both(avg_comparisons, variables = setNames(list(c(20, 30)), number), ...)
  }
  found
}
with_grid <- function(model, factor = "race", number = "age", ...) {
  grid <- suppressMessages(emmeans(model, factor, type = "response"))
  c(averages(model, factor, number, ...), list(grid = on_grid(grid)))
}

risk <- low ~ race * age + smoke + ns(lwt, 2)
weight <- bwt ~ race * smoke + poly(age, 2) + log(lwt)
logistic <- glm(risk, binomial, births, control = tight)
linear <- lm(weight, births)
rates <- glm(Claims ~ District + Group + Age + offset(log(Holders)), poisson, insurance,
             control = tight)
surveyed <- svyglm(risk, design, family = quasibinomial, control = tight)
classes <- nnet::multinom(size ~ race + age * smoke, births, reltol = 1e-16, maxit = 2000,
                          Hess = TRUE, trace = FALSE)
negative <- MASS::glm.nb(ftv ~ race + age, births, control = glm.control(1e-12, 200))

models <- list(
  linear = with_grid(linear),
  logistic = with_grid(logistic),
  probit = with_grid(glm(risk, binomial("probit"), births, control = tight)),
  cloglog = with_grid(glm(risk, binomial("cloglog"), births, control = tight)),
  # With poly() in this model, marginaleffects 0.32 disagrees with predict() and gives a slope of 0.
  gamma = with_grid(glm(bwt ~ race * smoke + age + I(age^2) + log(lwt), Gamma("log"), births,
                        control = tight)),
  spline = with_grid(glm(ftv ~ race + ns(age, 3) + offset(log(lwt)), quasipoisson, births,
                         control = tight))[1:5],
  negative_binomial = with_grid(negative),
  precision = with_grid(lm(weight, births, weights = w), wts = FALSE),
  frequency = with_grid(glm(low ~ race * age + smoke, binomial, expanded, control = tight)),
  sampling = averages(surveyed, "race", "age", wts = births$w, newdata = births),
  robust = averages(logistic, "race", "age", vcov = "HC3"),
  clustered = averages(logistic, "race", "age",
                       vcov = sandwich::vcovCL(logistic, births$site, type = "HC0")),
  trials = averages(glm(cbind(ncases, ncontrols) ~ alcgp + tobgp, binomial, esoph, control = tight),
                    "alcgp", wts = "trials", newdata = esoph),
  rates = averages(rates, "District"),
  multinomial = averages(classes, "race", "age")
)
models$rates$grid <- on_grid(emmeans(rates, "District", type = "response", offset = 0))
models$multinomial$grid <- on_grid(emmeans(classes, ~ race | size))[1:2]

ask <- function(f, ...) kept(f(logistic, ..., numderiv = exact))
log_odds <- ask(avg_comparisons, variables = "race", comparison = "lnor")
plain <- lm(bwt ~ race + age, births)
options <- list(
  by = ask(avg_comparisons, variables = "smoke", by = "race"),
  at = ask(avg_comparisons, variables = "race", newdata = transform(births, age = 30)),
  link = ask(avg_comparisons, variables = "race", type = "link"),
  odds_ratio = list(estimate = exp(log_odds$estimate),
                    std_error = exp(log_odds$estimate) * log_odds$std_error),
  tukey = on_grid(pairs(emmeans(plain, "race"), reverse = TRUE)),
  trend = on_grid(contrast(emmeans(plain, "race"), list(a = c(-1, 0, 1) / 2)))
)

# With its modifier centred, the arm's coefficient is the average effect.
lin <- estimatr::lm_robust(bwt ~ smoke * I(age - mean(age)), births, clusters = site)
cr2 <- with(lin, list(estimate = coefficients[2], std_error = std.error[2], p_value = p.value[2],
                      conf_low = conf.low[2], conf_high = conf.high[2]))

# The linearised variance of a standardised risk and of a difference, over rows and coefficients.
population <- local({
  x <- lapply(0:1, function(s) model.matrix(delete.response(terms(surveyed)),
                                            transform(births, smoke = s)))
  share <- births$w / sum(births$w)
  fitted <- fitted(surveyed)
  own <- model.matrix(surveyed)
  moves <- (own * share * (births$low - fitted)) %*%
    solve(crossprod(own, own * share * fitted * (1 - fitted)))
  parts <- sapply(x, function(x) {
    p <- plogis(drop(x %*% coef(surveyed)))
    share * (p - sum(share * p)) + drop(moves %*% colSums(x * share * p * (1 - p)))
  })
  unname(SE(svytotal(cbind(parts, parts[, 2] - parts[, 1]) / births$w, design)))
})

subgroups <- lapply(list(race = "race", older = "I(age >= 25)"), function(by) {
  small <- glm(reformulate(c("smoke", "lwt", by), "low"), binomial, births, control = tight)
  large <- update(small, paste(". ~ . + smoke:", by))
  nested <- update(small, paste(". ~ . - smoke + smoke:", by))
  rows <- grep("smoke", names(coef(nested)))
  limits <- exp(confint.default(nested)[rows, ])
  list(estimate = unname(exp(coef(nested)[rows])), conf_low = unname(limits[, 1]),
       conf_high = unname(limits[, 2]),
       p_interaction = anova(small, large, test = "LRT")[2, "Pr(>Chi)"])
})

# rms's contrast of two ages for each value of a modifier, and averages of the same model's risks.
births_limits <- rms::datadist(births); options(datadist = "births_limits")
curves <- local({
  rcs <- rms::rcs; pol <- rms::pol; lsp <- rms::lsp
  knots <- Hmisc::rcspline.eval(births$age, nk = 4, knots.only = TRUE)
  # The last has the curves of cr() with that knot, which adds the data's ends.
  terms <- c(rcs = sprintf("rcs(age, c(%s))", toString(knots)), pol = "pol(age, 2)",
             lsp = "lsp(age, 22.5)", cr = "rcs(age, c(14, 22, 45))")
  lapply(terms, function(term) {
    formula <- reformulate(c(paste(term, "* smoke"), "lwt"), "low", env = environment())
    model <- rms::lrm(formula, births, eps = 1e-12)
    found <- rms::contrast(model, list(age = 30, smoke = 0:1), list(age = 20, smoke = 0:1))
    c(list(link = list(estimate = unname(found$Contrast), std_error = unname(found$SE))),
      averages(glm(formula, binomial, births, control = tight), "smoke", "age", newdata = births))
  })
})

store(list(curves = curves, models = models, options = options, cr2 = cr2,
           population = population, subgroups = subgroups), "effects")
