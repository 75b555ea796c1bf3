source("tests/reference/common.R")
suppressMessages(library(glmnet))
invisible(glmnet.control(thresh = 1e-20, maxit = 1e8, epsnr = 1e-12, mxitnr = 500))

# Row i of the complete rows is in fold (i - 1) mod 5.
case <- function(formula, family, keep = NULL) {
  frame <- na.omit(dataset("heart"))
  x <- model.matrix(as.formula(formula), frame)[, -1]
  y <- model.response(model.frame(as.formula(formula), frame))
  penalised <- !colnames(x) %in% keep
  ridge <- function(f, ...) f(x, y, family = family, alpha = 0, penalty.factor = 1 * penalised, ...)
  tuned <- ridge(cv.glmnet, lambda = ridge(glmnet)$lambda, foldid = (seq_along(y) - 1) %% 5 + 1)
  columns <- function(b) sapply(if (is.list(b)) b else list(b), as.vector)
  slopes <- columns(coef(tuned, s = "lambda.min"))[-1, , drop = FALSE]
  factors <- penalised / (sqrt(rowMeans(slopes^2)) * apply(x, 2, sd))
  fit <- glmnet(x, y, family = family, penalty.factor = factors)
  shown <- c(10, 25, 40)
  list(
    formula = formula, family = family, keep = keep, factors = unname(factors / mean(factors)),
    shown = shown - 1, lambdas = fit$lambda[shown],
    coef = lapply(fit$lambda[shown], function(s) as.vector(columns(coef(fit, s = s))))
  )
}

store(list(
  linear = case("MaxHR ~ .", "gaussian"),
  logistic = case("AHD ~ .", "binomial"),
  kept = case("MaxHR ~ .", "gaussian", keep = "Age"),
  counts = case("Ca ~ .", "poisson"),
  classes = case("Thal ~ Age + Sex + MaxHR + Oldpeak + Ca + AHD", "multinomial")
), "adaptive")
