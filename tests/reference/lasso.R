source("tests/reference/common.R")
suppressMessages(library(glmnet))
invisible(glmnet.control(thresh = 1e-20, maxit = 1e8, epsnr = 1e-12, mxitnr = 500))

flat <- function(coefficients) {
  if (!is.list(coefficients)) coefficients <- list(coefficients)
  unname(unlist(lapply(coefficients, as.vector)))
}

# `options` are modelsel's. Row i of the data is in fold (i - 1) mod `folds`.
case <- function(data, formula, family, ..., weights = NULL, folds = 5, rows = NULL) {
  options <- list(...)
  frame <- head(dataset(data), if (is.null(rows)) Inf else rows)
  frame$.weight <- if (is.null(weights)) 1 else frame[[weights]]
  frame$.fold <- (seq_len(nrow(frame)) - 1) %% folds + 1
  terms <- terms(as.formula(formula), data = frame[setdiff(names(frame), c(".weight", ".fold"))])
  model <- model.frame(terms, frame)
  frame <- frame[rownames(model), ]
  x <- model.matrix(terms, model)
  term <- c("", labels(terms))[attr(x, "assign") + 1]
  x <- x[, term != ""]
  y <- model.response(model)
  if (is.matrix(y)) y <- y[, 2:1]
  relax <- isTRUE(options$relax)
  arguments <- list(
    x = x, y = y, family = family, weights = frame$.weight, offset = model.offset(model),
    intercept = attr(terms, "intercept") == 1, alpha = options$l1_ratio %||% 1,
    penalty.factor = as.numeric(!term[term != ""] %in% options$keep),
    type.multinomial = if (isTRUE(options$whole_terms)) "grouped" else "ungrouped"
  )
  grid <- do.call(glmnet, arguments)$lambda
  cv <- suppressWarnings(do.call(cv.glmnet, c(arguments, list(
    lambda = grid, foldid = frame$.fold, type.measure = options$measure %||% "deviance",
    relax = relax
  ))))
  best <- if (relax) cv$relaxed else cv
  curve <- if (relax) cv$relaxed$statlist[["g:0.25"]] else cv
  shown <- seq(2, length(grid), by = 6)
  list(
    data = data, formula = formula, folds = folds, rows = rows,
    options = c(list(family = family, weights = weights), options),
    top = grid[1], length = length(grid), shown = shown - 1,
    loss = unname(curve$cvm[shown]), std_error = unname(curve$cvsd[shown]),
    lambda_min = best$lambda.min, lambda_1se = best$lambda.1se, gamma = best$gamma.1se %||% 1,
    coef_1se = flat(coef(cv, s = "lambda.1se", gamma = "gamma.1se")),
    coef_min = flat(coef(cv, s = "lambda.min", gamma = "gamma.min")),
    coef_last = flat(coef(cv$glmnet.fit, s = min(grid), gamma = 1))
  )
}

births <- "low ~ age + lwt + factor(race) + smoke + ptl + ht + ui"
claims <- "Claims ~ factor(District) + I(Holders > 100) + offset(log(Holders))"
pima <- "type ~ ."
cases <- list(
  boston = case("MASS/Boston", "medv ~ .", "gaussian"),
  boston_net = case("MASS/Boston", "medv ~ . - rad", "gaussian", l1_ratio = 0.3, weights = "rad"),
  boston_keep = case("MASS/Boston", "medv ~ . + offset(rm)", "gaussian", keep = c("age", "zn"),
                     measure = "mae"),
  cars_ridge = case("datasets/mtcars", "mpg ~ .", "gaussian", l1_ratio = 0),
  cars_leave_one_out = case("datasets/mtcars", "mpg ~ .", "gaussian", folds = 32),
  cars_no_intercept = case("datasets/mtcars", "mpg ~ 0 + wt + qsec + drat", "gaussian",
                           l1_ratio = 0.5),
  cars_wide = case("datasets/mtcars", "mpg ~ (wt + hp + qsec + disp + drat + carb)^2", "gaussian",
                   rows = 20),
  cars_wide_net = case("datasets/mtcars", "mpg ~ (wt + hp + qsec + disp + drat + carb)^2",
                       "gaussian", rows = 20, l1_ratio = 0.5),
  air = case("datasets/airquality", "log(Ozone) ~ Solar.R + Wind * Temp + factor(Month)",
             "gaussian"),
  swiss_relaxed = case("datasets/swiss", "Fertility ~ .", "gaussian", relax = TRUE),
  liver = case("liver", "disease ~ .", "binomial", folds = 10),
  heart = case("heart", "AHD ~ .", "binomial", measure = "class"),
  births = case("MASS/birthwt", births, "binomial", keep = "factor(race)", l1_ratio = 0.5),
  births_offset = case("MASS/birthwt", "low ~ 0 + lwt + smoke + ht + offset(age / 50)", "binomial",
                       measure = "mse"),
  pima_auc = case("MASS/Pima.tr", pima, "binomial", measure = "auc"),
  pima_relaxed = case("MASS/Pima.tr", pima, "binomial", relax = TRUE),
  menarche = case("MASS/menarche", "cbind(Menarche, Total - Menarche) ~ Age + I(Age^2)",
                  "binomial"),
  insurance = case("MASS/Insurance", claims, "poisson"),
  quine = case("MASS/quine", "Days ~ Eth * Sex + Age + Lrn", "poisson", l1_ratio = 0.7,
               measure = "mae"),
  wool = case("datasets/warpbreaks", "breaks ~ wool * tension", "poisson", keep = "wool"),
  thal = case("heart", "Thal ~ Age + Sex + MaxHR + Oldpeak + AHD", "multinomial"),
  slope_class = case("heart", "Slope ~ Age + MaxHR + Oldpeak", "multinomial", measure = "class",
                     l1_ratio = 0.5),
  slope_grouped = case("heart", "Slope ~ Age + Chol + MaxHR + Oldpeak", "multinomial",
                       whole_terms = TRUE)
)

# The course draws its test rows and then its folds with R's sampler from before version 3.6.
suppressWarnings(RNGkind(sample.kind = "Rounding"))
set.seed(1)
course <- list(test = sample(579, 116) - 1, folds = sample(rep(1:10, length = 463)))

store(list(cases = cases, course = course), "lasso")
