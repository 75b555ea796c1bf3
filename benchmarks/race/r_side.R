# Times one R peer. Usage: Rscript r_side.R FOLDER SIDE
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
side <- arguments[2]
spec <- jsonlite::read_json(file.path(folder, "spec.json"))
if (side != "R") suppressPackageStartupMessages(library(side, character.only = TRUE))

y <- readBin(file.path(folder, "y.bin"), "double", spec$rows)
x <- matrix(readBin(file.path(folder, "x.bin"), "double", spec$rows * spec$columns), spec$rows)
colnames(x) <- paste0("x", seq_len(ncol(x)))
is_cox <- spec$family == "cox"
if (is_cox) y <- survival::Surv(abs(y), y > 0)
if (!spec$job %in% c("lasso", "auc")) {
  frame <- data.frame(x)
  frame$y <- y
  everything <- reformulate(colnames(x), "y")
}
foldid <- (seq_len(spec$rows) - 1) %% spec$folds + 1

options <- c(list(x, y, family = spec$family), if (is_cox) list(cox.ties = "efron"))
if (is_cox && ncol(x) > nrow(x)) options <- c(options, nlambda = 50, lambda.min.ratio = 0.1)

rss <- function(fit) list(rss = summary(fit)$rss)
# glmnet's default stops early, so the answer to match comes from a second, untimed run.
converged_lasso <- function(timed) {
  tight <- list(thresh = if (nrow(x) > ncol(x)) 1e-12 else 1e-16, maxit = 1e8)
  grid <- do.call(glmnet, c(options, list(control = tight)))$lambda
  fit <- do.call(cv.glmnet, c(options, list(foldid = foldid, lambda = grid, control = tight)))
  slopes <- lapply(c(coef(fit, s = "lambda.min")), function(b) tail(as.numeric(b), ncol(x)))
  list(penalty = fit$lambda, loss = fit$cvm, slopes = unlist(slopes, use.names = FALSE),
       check_at = fit$lambda.min, timed_penalty = timed$lambda)
}

# Laplace's approximation is timed, and the answer to match comes from quadrature. Past 10,000 rows
# lme4 gives errors that take the variance as known, unless it is asked for the Hessian.
mixed <- function(...) {
  frame$g <- seq_len(spec$rows) %% (spec$rows %/% spec$group_size)
  formula <- update(everything, . ~ . + (1 | g))
  if (spec$family == "gaussian") lmer(formula, frame) else glmer(formula, frame, binomial, ...)
}

job <- switch(
  if (side == "fastglm") side else spec$job,
  fastglm = list(function() fastglm(cbind(1, x), y, binomial(), method = 2),
                 function(fit) list(coef = unname(fit$coefficients), se = unname(fit$se))),
  glm = list(function() coef(summary(glm(everything, binomial, frame))),
             function(table) list(coef = unname(table[, 1]), se = unname(table[, 2]))),
  cox = list(function() coxph.fit(x, y, NULL, NULL, NULL, coxph.control(), NULL, "efron", NULL, resid = FALSE),
             function(fit) list(coef = unname(fit$coefficients), se = sqrt(diag(fit$var)))),
  ordinal = list(function() orm.fit(x, y, compstats = FALSE),
                 function(fit) list(coef = tail(unname(coef(fit)), ncol(x)),
                                    se = unname(sqrt(Matrix::diag(infoMxop(fit$info.matrix, i = "x")))))),
  curve = list(function() survfit(y ~ 1), function(fit) list(survival = fit$surv)),
  mixed = list(function() mixed(nAGQ = 1), function(fit) {
    if (spec$family != "gaussian") {
      fit <- mixed(nAGQ = 9, start = getME(fit, c("theta", "fixef")), control = glmerControl(calc.derivs = TRUE))
    }
    table <- coef(summary(fit))
    list(fixed = unname(table[, 1]), se = unname(table[, 2]))
  }),
  forward = list(function() regsubsets(x, y, nvmax = ncol(x), method = "forward"), rss),
  exhaustive = list(function() regsubsets(x, y, nvmax = ncol(x), really.big = TRUE), rss),
  step = list(function() step(if (is_cox) coxph(y ~ 1, frame) else glm(y ~ 1, binomial, frame),
                              everything, direction = "forward", trace = 0),
              function(fit) list(aic = AIC(fit), size = length(coef(fit)) - !is_cox)),
  best_aic = list(function() step(glm(everything, binomial, frame), trace = 0),
                  function(fit) list(greedy_aic = AIC(fit))),
  lasso = list(function() do.call(cv.glmnet, c(options, list(foldid = foldid))), converged_lasso),
  auc = list(function() ci.auc(roc(y, x[, 1], levels = 0:1, direction = "<")),
             function(ci) list(auc = ci[2], ci = ci[c(1, 3)])),
  bootstrap = list(function() {
    fit <- (if (is_cox) cph else lrm)(everything, frame, x = TRUE, y = TRUE)
    capture.output(table <- validate(fit, B = 200, bw = TRUE, type = "individual"))
    table
  }, function(table) list(corrected_auc = (1 + table["Dxy", "index.corrected"]) / 2))
)

times <- c()
while (!length(times) || (sum(times) < spec$patience && length(times) < 200)) {
  start <- Sys.time()
  result <- suppressWarnings(job[[1]]())
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
version <- as.character(if (side == "R") getRversion() else packageVersion(side))
report <- function(answer) {
  jsonlite::write_json(list(seconds = min(times), version = version, answer = lapply(answer, I)),
                       file.path(folder, paste0(side, ".json")), auto_unbox = TRUE, digits = NA)
}
# The timing must survive if the converged run is cut off.
if (side == "glmnet") report(list(check_at = result$lambda.min, timed_penalty = result$lambda))
report(job[[2]](result))
