# Cox models, curves, tests, risks and their validation. Needs survival, riskRegression, cmprsk,
# survey and glmnet 5. Each case is stored beside its answers, for the tests to repeat.
source("tests/reference/common.R")
suppressMessages(for (name in c("survival", "riskRegression", "glmnet", "survey", "splines")) library(name, character.only = TRUE))
tight <- coxph.control(eps = 1e-12, toler.chol = 1e-13, iter.max = 100)

# data, left side, right side, a factor for curves, horizon
cases <- list(
  lung = list("survival/cancer", "time, status == 2", "age + sex + ph.ecog + wt.loss", "sex", 365),
  veteran = list("survival/veteran", "time, status", "celltype + karno + trt", "celltype", 100),
  ovarian = list("survival/ovarian", "futime, fustat", "age + rx", "rx", 500),
  gbsg = list("survival/gbsg", "rfstime, status", "hormon * meno + ns(age, 3) + log(nodes)", "grade", 1500),
  rotterdam = list("survival/rotterdam", "dtime, death", "age + size + nodes + chemo", "size", 3650),
  colon = list("survival/colon", "time, status", "rx + nodes + strata(etype)", "rx", 1000),
  flchain = list("survival/flchain", "futime, death", "age + sex + log(lambda)", "sex", 3000),
  nwtco = list("survival/nwtco", "edrel, rel", "factor(histol) + factor(stage) + age", "histol", 1000),
  kidney = list("survival/kidney", "time, status", "age + sex + disease", "disease", 100),
  marrow = list("KMsurv/bmt", "t2, d3", "factor(group) + z1 + z8", "group", 365),
  retinopathy = list("survival/retinopathy", "futime, status", "trt + risk + type", "trt", 36),
  myeloid = list("survival/myeloid", "futime, death", "trt + sex", "trt", 730),
  aml = list("survival/aml", "time, cens", "group", "group", 25),
  stanford = list("survival/stanford2", "time, status", "age + t5 + offset(age / 100)", "I(age > 45)", 400),
  gehan = list("MASS/gehan", "time, cens", "treat", "treat", 12.5),
  larynx = list("KMsurv/larynx", "time, delta", "factor(stage) + age", "stage", 3.75),
  by_stratum = list("survival/veteran", "time, status", "karno * strata(trt) + age + strata(prior)", "trt", 80),
  heart = list("survival/heart", "start, stop, event", "age + surgery + transplant", "surgery", 200),
  cgd = list("survival/cgd", "tstart, tstop, status", "treat + age + strata(hos.cat)", "treat", 200)
)
# data, time, status, right side, a factor, horizon: the event is 2, and 0 is censored.
competing <- list(
  pbc = list("survival/pbc", "time", "status", "age + log(bili) + albumin", "sex", 1825),
  melanoma = list("MASS/Melanoma", "time", "c(2, 0, 1)[status]", "age + sex + log(thickness)", "ulcer", 2000),
  mgus = list("survival/mgus2", "ifelse(pstat == 1, ptime, futime)", "ifelse(pstat == 1, 2, death)", "age + hgb + strata(sex)", "sex", 120.5)
)

formula_of <- function(left, right) as.formula(sprintf("Surv(%s) ~ %s", left, right))
complete <- function(name, ...) {
  rows <- dataset(name)
  rows[complete.cases(rows[intersect(unlist(lapply(list(...), all.vars)), names(rows))]), ]
}
some <- function(x) if (is.matrix(x)) unname(x[c(1, 7, 20), , drop = FALSE]) else unname(x[c(1, 7, 20)])
fitted <- function(fit) list(coef = as.list(coef(fit)), se = I(unname(sqrt(diag(vcov(fit))))), loglik = fit$loglik[2])

cox <- function(formula, rows, horizon) {
  fit <- coxph(formula, rows, control = tight, model = TRUE)
  risks <- sapply(c(1, 7, 20), function(at) {
    found <- summary(survfit(fit, newdata = rows[at, ], conf.type = "log-log"), times = horizon, extend = TRUE)
    1 - c(found$surv, found$upper, found$lower)
  }, simplify = FALSE)
  events <- unname(as.matrix(residuals(fit, "schoenfeld")))
  c(fitted(fit), list(
    aic = AIC(fit), bic = BIC(fit), concordance = unname(fit$concordance[c("concordance", "std")]),
    breslow = fitted(coxph(formula, rows, ties = "breslow", control = tight)),
    robust = I(unname(sqrt(diag(crossprod(as.matrix(residuals(fit, "dfbeta"))))))),
    zph = lapply(setNames(nm = c("km", "rank", "identity")), function(x) unname(cox.zph(fit, x)$table)),
    martingale = some(residuals(fit)), deviance = some(residuals(fit, "deviance")),
    score = some(as.matrix(residuals(fit, "score"))), schoenfeld = I(colSums(events^2)), risks = risks
  ))
}

curves <- function(formula, rows, horizon, ...) {
  fit <- do.call(survfit, list(formula, rows, ...))
  at <- summary(fit, times = horizon * c(0.5, 1), extend = TRUE)
  list(at_risk = at$n.risk, estimate = at$surv, conf_low = at$lower, conf_high = at$upper,
       table = unname(summary(fit, rmean = horizon)$table[, c("median", "0.95LCL", "0.95UCL", "rmean", "se(rmean)")]))
}

scores <- function(risk, time, status, horizon) {
  found <- Score(list(risk), Hist(time, status) ~ 1, data.frame(time, status), times = horizon,
                 cause = 1, null.model = FALSE, contrasts = FALSE)
  list(auc = unlist(found$AUC$score[, c("AUC", "se")], use.names = FALSE),
       brier = unlist(found$Brier$score[, c("Brier", "se")], use.names = FALSE))
}

lasso <- function(formula, rows, ...) {
  fit <- coxph(formula, rows, x = TRUE, model = TRUE)
  y <- if (is.null(fit$strata)) fit$y else stratifySurv(fit$y, fit$strata)
  options <- list(x = fit$x, y = y, family = "cox", cox.ties = "efron", offset = model.offset(fit$model), control = list(thresh = 1e-15, maxit = 1e7), ...)
  # Without a grid, each fold would get its own and be interpolated.
  grid <- do.call(glmnet, options)$lambda
  found <- do.call(cv.glmnet, c(options, list(lambda = grid, foldid = seq_len(nrow(rows)) %% 5 + 1)))
  at <- c(2, 10, 20)
  list(count = length(found$lambda), lambda = found$lambda[at], coef = unname(t(as.matrix(found$glmnet.fit$beta[, at]))),
       loss = found$cvm[at], std_error = found$cvsd[at])
}

answers <- list(cases = lapply(cases, function(case) {
  names(case) <- c("data", "left", "right", "by", "horizon")
  formula <- formula_of(case$left, case$right)
  rows <- complete(case$data, formula)
  found <- c(case, list(cox = cox(formula, rows, case$horizon)))
  grouped <- formula_of(case$left, case$by)
  found$curves <- curves(grouped, rows, case$horizon)
  fit <- coxph(formula, rows, control = tight, model = TRUE)
  if (length(coef(fit)) > 1 && min(fit$y[, ncol(fit$y) - 1]) > 0) found$lasso <- lasso(formula, rows)
  if (ncol(fit$y) == 2) {
    found$log_rank <- survdiff(grouped, rows)$chisq
    if (is.null(model.offset(fit$model)) && !grepl("\\* strata", case$right)) {
      risk <- 1 - predictCox(do.call(coxph, list(formula, rows, control = tight, x = TRUE)), newdata = rows, times = case$horizon)$survival
      found$scores <- scores(risk, fit$y[, 1], fit$y[, 2], case$horizon)
    }
  }
  found
}))

answers$competing <- lapply(competing, function(case) {
  names(case) <- c("data", "time", "status", "right", "by", "horizon")
  rows <- complete(case$data, as.formula(paste("~", case$right)))
  rows$when <- eval(str2lang(case$time), rows)
  rows$cause <- eval(str2lang(case$status), rows)
  fit <- do.call(CSC, list(as.formula(paste("Hist(when, cause) ~", case$right)), rows, cause = 2))
  said <- predict(fit, rows, times = case$horizon, cause = 2)$absRisk
  curve <- summary(survfit(formula_of("when, factor(cause)", case$by), rows), times = case$horizon * c(0.5, 1))
  c(case, list(
    cox = fitted(fit$models[["Cause 2"]]), risks = some(said[, 1]),
    scores = scores(said, rows$when, c(0, 2, 1)[rows$cause + 1], case$horizon),
    curves = list(estimate = curve$pstate[, 3], std_error = curve$std.err[, 3], conf_low = curve$lower[, 3]),
    gray = cmprsk::cuminc(rows$when, rows$cause, rows[[case$by]])$Tests["2", "stat"],
    gray_by_age = cmprsk::cuminc(rows$when, rows$cause, rows[[case$by]], rows$age > 55)$Tests["2", "stat"]
  ))
})

eyes <- dataset("survival/retinopathy")
simple <- Surv(futime, status) ~ trt + age
design <- svydesign(~id, weights = ~risk, data = eyes)
veteran <- dataset("survival/veteran")
everything <- Surv(time, status) ~ trt + celltype + karno + diagtime + age + prior
infections <- dataset("survival/cgd")
answers$designs <- list(
  clustered = fitted(coxph(simple, eyes, cluster = id, control = tight)),
  clustered_concordance = unname(coxph(simple, eyes, cluster = id)$concordance[c("concordance", "std")]),
  recurrent = fitted(coxph(Surv(tstart, tstop, status) ~ treat + age, infections, cluster = id, control = tight)),
  whole_weights = fitted(coxph(simple, eyes, weights = risk, control = tight)),
  fractional_weights = fitted(coxph(simple, eyes, weights = risk / 7, control = tight)),
  survey = I(unname(SE(svycoxph(simple, design)))),
  clustered_curves = curves(Surv(futime, status) ~ laser, eyes, 36, cluster = eyes$id),
  weighted_curves = curves(Surv(futime, status) ~ trt, eyes, 36, weights = eyes$risk / 7),
  robust_log_rank = unname(coxph(Surv(futime, status) ~ trt, eyes, cluster = id, ties = "breslow")$rscore[1]),
  stratified_log_rank = survdiff(Surv(time, status) ~ trt + strata(celltype), veteran)$chisq,
  drop1 = unname(as.matrix(drop1(coxph(everything, veteran, control = tight), test = "Chisq")[-1, -1])),
  backward = I(attr(terms(step(coxph(everything, veteran), trace = 0)), "term.labels")),
  elastic_net = lasso(everything, veteran, alpha = 0.5, weights = veteran$age, penalty.factor = c(0, rep(1, 7)))
)
store(answers, "survival")
