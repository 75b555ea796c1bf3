# R's step() and leaps::regsubsets on real data.
source("tests/reference/common.R")

case <- function(data, formula, family = "gaussian", weights = NULL, keep = NULL) {
  list(data = data, formula = formula, family = family, weights = weights, keep = keep)
}
cases <- list(
  liver = case("liver", "disease ~ .", "binomial"),
  birthwt = case("MASS/birthwt",
                 "low ~ (age + log(lwt) + smoke)^2 + factor(race) * ui + ht + I(ptl > 0)", "binomial"),
  airquality = case("datasets/airquality",
                    "log(Ozone) ~ Solar.R * Wind + poly(Temp, 2) + factor(Month) + Day"),
  mtcars = case("datasets/mtcars", "mpg ~ wt * hp + factor(cyl) + qsec + am + drat + log(disp)",
                weights = "carb", keep = "drat"),
  quine = case("MASS/quine", "Days ~ (Eth + Sex + Age + Lrn)^2", "poisson"),
  insurance = case("MASS/Insurance",
                   "Claims ~ factor(District) + Group * Age + offset(log(Holders))", "poisson"),
  esoph = case("datasets/esoph", "cbind(ncases, ncontrols) ~ agegp + alcgp * tobgp", "binomial"),
  survey = case("MASS/survey", "Height ~ Sex * Wr.Hnd + NW.Hnd + Exer + Smoke + Pulse + Fold"),
  cars = case("MASS/Cars93", "Price ~ 0 + Origin + DriveTrain + Horsepower + Width + Rev.per.mile"),
  longley = case("datasets/longley", "Employed ~ ."),
  housing = case("MASS/housing", "Sat ~ (Infl + Type + Cont)^2", "multinomial", weights = "Freq")
)

search <- function(case, direction, criterion) {
  rows <- dataset(case$data)
  full <- formula(terms(as.formula(case$formula), data = rows))
  rows <- rows[complete.cases(rows[all.vars(full)]), ]
  rows$.w <- if (is.null(case$weights)) 1 else rows[[case$weights]]
  assign("rows", rows, globalenv())
  shape <- terms(full)
  offsets <- as.character(attr(shape, "variables"))[attr(shape, "offset") + 1]
  least <- reformulate(c("1", case$keep, offsets), full[[2]], intercept = attr(shape, "intercept") == 1)
  start <- if (direction == "backward") full else least
  fit <- eval(switch(case$family,
    gaussian = bquote(lm(.(start), rows, weights = .w)),
    multinomial = bquote(nnet::multinom(.(start), rows, weights = .w, trace = FALSE,
                                        reltol = 1e-14, maxit = 1000)),
    bquote(glm(.(start), .(case$family), rows, weights = .w, control = list(epsilon = 1e-12)))
  ))
  capture.output(chosen <- step(fit, list(lower = least, upper = full), direction = direction,
                                k = if (criterion == "aic") 2 else log(nrow(rows)), trace = 0))
  list(direction = direction, criterion = criterion, terms = I(labels(terms(chosen))),
       aic = AIC(chosen), deviances = I(chosen$anova[["Resid. Dev"]]))
}

steps <- lapply(cases, function(case) {
  # nnet's methods ignore k, so R has no multinomial search by BIC.
  criteria <- c("aic", if (case$family != "multinomial") "bic")
  grid <- expand.grid(direction = c("forward", "backward", "both"), criterion = criteria,
                      stringsAsFactors = FALSE)
  c(case, list(searches = unname(Map(search, list(case), grid$direction, grid$criterion))))
})

leaps <- function(data, formula, method, n_best) {
  found <- summary(leaps::regsubsets(as.formula(formula), dataset(data), method = method,
                                     nbest = n_best, nvmax = 99))
  list(data = data, formula = formula, method = method, n_best = n_best,
       rss = found$rss, cp = found$cp, adjr2 = found$adjr2, bic = found$bic)
}

store(list(step = steps, leaps = list(
  leaps("MASS/UScrime", "y ~ .", "exhaustive", 3),
  leaps("MASS/Boston", "medv ~ .", "exhaustive", 1),
  leaps("MASS/Boston", "medv ~ .", "forward", 1),
  leaps("MASS/Boston", "medv ~ .", "backward", 1),
  leaps("datasets/longley", "Employed ~ .", "exhaustive", 2)
)), "search")
