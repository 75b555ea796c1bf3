source("tests/reference/common.R")
suppressMessages({library(survival); library(glmnet)})
invisible(glmnet.control(thresh = 1e-20, maxit = 1e8, epsnr = 1e-12, mxitnr = 500))

fitted_to <- function(frame, formula, ...) {
  do.call(clogit, list(as.formula(formula), frame, eps = 1e-12, toler.chol = 1e-13, ...))
}

case <- function(data, formula) {
  fit <- fitted_to(dataset(data), formula)
  list(data = data, formula = formula, coef = I(unname(coef(fit))),
       std_error = I(unname(sqrt(diag(fit$var)))), loglik = fit$loglik, aic = AIC(fit),
       bic = BIC(fit), nobs = fit$n, concordance = unname(fit$concordance[c("concordance", "std")]))
}

infert <- dataset("datasets/infert")
pairs <- "case ~ spontaneous + induced + strata(stratum)"
x <- model.matrix(~ factor(spontaneous) + factor(induced), infert)[, -1]
path <- glmnet(x, stratifySurv(Surv(rep(1, nrow(x)), infert$case), infert$stratum), "cox",
               lambda = c(0.08, 0.03, 0.005), alpha = 0.7, cox.ties = "efron")
heart <- na.omit(dataset("heart"))
wide <- "I(AHD == 'Yes') ~ Sex + RestBP + Chol + Fbs + MaxHR + ExAng + Oldpeak + Ca + strata(Age)"

store(list(
  cases = list(
    case("datasets/infert", pairs),
    case("datasets/infert", "case ~ factor(spontaneous) + induced + strata(pooled.stratum)"),
    case("datasets/infert", "case ~ spontaneous + offset(induced) + strata(education, parity)"),
    case("MASS/bacteria", "I(y == 'y') ~ week + I(week > 2) + strata(ID)"),
    case("MASS/birthwt", "low ~ lwt + smoke + ht + strata(race)"),
    case("survival/retinopathy", "status ~ trt + risk + trt:age + strata(id)"),
    case("geepack/ohio", "resp ~ age + age:smoke + strata(id)"),
    case("HSAUR/respiratory", "I(status == 'good') ~ factor(month) + strata(subject)"),
    case("carData/Mroz", "I(lfp == 'yes') ~ k5 + wc + lwg + inc + strata(age)"),
    case("heart", "I(AHD == 'Yes') ~ Sex + MaxHR + Thal + strata(ChestPain)")
  ),
  # With one case in each set, Efron's method is exact, and it has residuals.
  residuals = unname(residuals(fitted_to(infert, pairs, method = "efron"))),
  robust = unname(sqrt(diag(
    fitted_to(infert, paste(pairs, "+ cluster(stratum)"), method = "efron")$var
  ))),
  lasso = unname(t(as.matrix(coef(path)))),
  wide = wide,
  backward = labels(terms(step(fitted_to(heart, wide), list(lower = ~ strata(Age)), trace = 0)))
), "matched")
