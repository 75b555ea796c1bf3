# R's side of strangers.py: one job a line on standard input, one answer a line on standard output.
suppressMessages({library(glmnet); library(jsonlite); library(survival)})
options(warn = -1)
invisible(Sys.setlocale("LC_COLLATE", "C.UTF-8"))
icuSetCollate(locale = "en_US")  # so that the order of levels is the same on every computer

as_frame <- function(columns, roles) {
  frame <- data.frame(columns, check.names = FALSE, stringsAsFactors = TRUE)
  frame[vapply(frame, function(x) length(unique(na.omit(x))) > 1, TRUE) | names(frame) %in% roles]
}

formula_of <- function(job, predictors) {
  left <- if (isTRUE(nzchar(job$left))) job$left else paste0("`", job$outcome, "`")
  if (job$family == "ordinal") left <- paste0("factor(", left, ")")
  right <- paste(c("1", sprintf("`%s`", predictors)), collapse = " + ")
  as.formula(paste0(left, " ~ ", right, job$beside), globalenv())
}

# multinom and step look for their data from the formula's environment, so `rows` is global.
fit <- function(formula, family) {
  if ("|" %in% all.names(formula)) family <- paste0("mixed_", family)
  if (any(grepl("strata(", deparse(formula), fixed = TRUE))) family <- "matched"
  call <- switch(family,
    gaussian = bquote(lm(.(formula), rows)),
    binomial = bquote(glm(.(formula), binomial, rows, maxit = 100, epsilon = 1e-12)),
    cox = bquote(coxph(.(formula), rows, iter.max = 100)),
    matched = bquote(clogit(.(formula), rows, iter.max = 100)),
    ordinal = bquote(ordinal::clm(.(formula), data = rows)),
    mixed_gaussian = bquote(lme4::lmer(.(formula), rows)),
    mixed_binomial = bquote(lme4::glmer(.(formula), rows, binomial, nAGQ = 25,
                                        lme4::glmerControl("bobyqa"))),
    multinomial = bquote(nnet::multinom(.(formula), rows, trace = FALSE, reltol = 1e-14,
                                        maxit = 1000, MaxNWts = 1e5)))
  eval(call, globalenv())
}

with_errors <- function(model) {
  table <- coef(summary(model))
  is_mixed <- inherits(model, "merMod")
  list(coef = I(table[, 1]), se = I(table[, if (inherits(model, "coxph")) "se(coef)" else 2]),
       loglik = c(logLik(if (is_mixed) lme4::refitML(model) else model)))
}

pooled <- function(job, full, copies) {
  found <- mice::pool(lapply(copies, function(copy) {
    rows <<- copy
    fit(full, job$family)
  }))$pooled
  list(coef = I(found$estimate), se = I(sqrt(found$t)))
}

answer <- function(job) {
  rows <<- as_frame(job$data, unlist(job$roles))
  full <- formula_of(job, setdiff(names(rows), c(job$outcome, unlist(job$roles))))
  if (job$task == "errors") return(with_errors(fit(full, job$family)))
  if (job$task == "pool") return(pooled(job, full, split(rows, gl(job$m, nrow(rows) / job$m))))
  if (job$task == "mice") {
    drawn <- mice::mice(rows, job$m, printFlag = FALSE, seed = 1)
    return(pooled(job, full, mice::complete(drawn, "all")))
  }
  if (job$task == "glm") {
    model <- fit(full, job$family)
    return(list(coef = I(c(t(coef(model)))), aic = AIC(model), deviance = deviance(model)))
  }
  if (job$task == "step") {
    least <- fit(formula_of(job, character()), job$family)
    invisible(capture.output(model <- step(least, full, direction = "forward", trace = 0)))
    chosen <- grep("^strata\\(", attr(terms(model), "term.labels"), invert = TRUE, value = TRUE)
    return(list(terms = I(chosen), aic = AIC(model)))
  }
  x <- model.matrix(full, rows)[, -1, drop = FALSE]
  if (ncol(x) == 1) x <- cbind(x, 0)  # glmnet needs two columns
  y <- eval(full[[2]], rows)
  if (is.Surv(y) && ncol(y) == 2) y <- Surv(y[, 1] + 1, y[, 2])  # glmnet refuses a time of 0
  # Where a fold fails to converge, cv.glmnet repeats its last solution, and only warns.
  converged <- length(job$lambdas)
  tuned <- withCallingHandlers(
    cv.glmnet(x, y, family = job$family, lambda = job$lambdas,
              foldid = job$folds, thresh = 1e-14, cox.ties = "efron"),
    warning = function(w) {
      failed <- regmatches(w$message, regexec("Convergence for ([0-9]+)", w$message))[[1]][2]
      converged <<- min(converged, as.integer(failed) - 1, na.rm = TRUE)
    })
  list(loss = I(head(tuned$cvm, converged)), lambda = tuned$lambda.1se,
       predicted = I(c(predict(tuned, x, type = if (job$family == "cox") "link" else "response"))))
}

input <- file("stdin", "r")
while (length(line <- readLines(input, 1, encoding = "UTF-8"))) {
  setTimeLimit(cpu = 10, transient = TRUE)
  result <- tryCatch(answer(fromJSON(line)), error = function(e) list(error = conditionMessage(e)))
  setTimeLimit()
  cat(toJSON(result, auto_unbox = TRUE, digits = NA, na = "null"), "\n", sep = "")
  flush(stdout())
}
