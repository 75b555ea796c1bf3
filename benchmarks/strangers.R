# R's side of strangers.py: one job a line on standard input, one answer a line on standard output.
suppressMessages({library(glmnet); library(jsonlite)})
options(warn = -1)
invisible(Sys.setlocale("LC_COLLATE", "C.UTF-8"))
icuSetCollate(locale = "en_US")  # so that the order of levels is the same on every computer

as_frame <- function(columns) {
  frame <- data.frame(columns, check.names = FALSE, stringsAsFactors = TRUE)
  frame[vapply(frame, function(x) length(unique(x)) > 1, TRUE)]
}

# multinom and step look for their data from the formula's environment, so `rows` is global.
fit <- function(formula, family) {
  call <- switch(family,
    gaussian = bquote(lm(.(formula), rows)),
    binomial = bquote(glm(.(formula), binomial, rows, maxit = 100)),
    multinomial = bquote(nnet::multinom(.(formula), rows, trace = FALSE, reltol = 1e-14,
                                        maxit = 1000, MaxNWts = 1e5)))
  eval(call, globalenv())
}

answer <- function(job) {
  rows <<- as_frame(job$data)
  full <- formula(terms(as.formula(paste0("`", job$outcome, "` ~ .")), data = rows))
  environment(full) <- globalenv()
  if (job$task == "glm") {
    model <- fit(full, job$family)
    return(list(coef = I(c(t(coef(model)))), aic = AIC(model), deviance = deviance(model)))
  }
  if (job$task == "step") {
    invisible(capture.output(
      model <- step(fit(update(full, . ~ 1), job$family), full, direction = "forward", trace = 0)))
    return(list(terms = I(attr(terms(model), "term.labels")), aic = AIC(model)))
  }
  x <- model.matrix(full, rows)[, -1, drop = FALSE]
  if (ncol(x) == 1) x <- cbind(x, 0)  # glmnet needs two columns
  # Where a fold fails to converge, cv.glmnet repeats its last solution, and only warns.
  converged <- length(job$lambdas)
  tuned <- withCallingHandlers(
    cv.glmnet(x, rows[[job$outcome]], family = job$family, lambda = job$lambdas,
              foldid = job$folds, thresh = 1e-14),
    warning = function(w) {
      failed <- regmatches(w$message, regexec("Convergence for ([0-9]+)", w$message))[[1]][2]
      converged <<- min(converged, as.integer(failed) - 1, na.rm = TRUE)
    })
  list(loss = I(head(tuned$cvm, converged)), lambda = tuned$lambda.1se,
       predicted = I(c(predict(tuned, x, type = "response"))))
}

input <- file("stdin", "r")
while (length(line <- readLines(input, 1, encoding = "UTF-8"))) {
  setTimeLimit(cpu = 5, transient = TRUE)
  result <- tryCatch(answer(fromJSON(line)), error = function(e) list(error = conditionMessage(e)))
  setTimeLimit()
  cat(toJSON(result, auto_unbox = TRUE, digits = NA, na = "null"), "\n", sep = "")
  flush(stdout())
}
