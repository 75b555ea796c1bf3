source("tests/reference/common.R")
suppressMessages({library(MASS); library(ordinal); library(marginaleffects)})

levelled <- function(name, ...) {
  sprintf("ordered(%s, levels = c(%s))", name, paste0("'", c(...), "'", collapse = ", "))
}

# `.y` holds the outcome. polr's Hessian is by differences, so the errors are clm's exact ones.
fits <- function(data, left, right, link = "logit", weights = NULL) {
  frame <- dataset(data)
  frame$.y <- droplevels(ordered(eval(str2lang(left), frame)))
  frame$.w <- if (is.null(weights)) 1 else frame[[weights]]
  formula <- as.formula(paste(".y ~", right))
  frame <- frame[rownames(model.frame(formula, frame)), ]
  exact <- do.call(clm, list(formula, data = frame, weights = frame$.w, link = link,
                             control = list(gradTol = 1e-11, relTol = 1e-11)))
  scale <- sqrt(diag(vcov(exact)))[c(names(exact$beta), names(exact$alpha))]
  fit <- do.call(polr, list(formula, frame, weights = frame$.w, Hess = TRUE,
                            method = sub("logit", "logistic", link),
                            control = list(reltol = 0, maxit = 5000, parscale = unname(scale))))
  list(fit = fit, exact = exact, frame = frame)
}

# car fills the blocks below the diagonal without transposing them, so only its upper ones are used.
brant <- function(fit) {
  found <- car::poTest(fit)
  v <- found$vcov
  v[lower.tri(v)] <- t(v)[lower.tri(v)]
  gaps <- found$D %*% as.vector(found$b[, -1])
  list(each = I(found$chisq.p), slopes = I(as.vector(t(found$b[, -1]))),
       global = drop(t(gaps) %*% solve(found$D %*% v %*% t(found$D), gaps)), df = found$df)
}

# Rao's test of the cuts' own slopes in all the logistic regressions stacked, at the ordinal fit.
# A row's outcomes at two cuts are correlated, so its variance is summed over the row's levels.
score <- function(exact, frame) {
  x <- model.matrix(exact)$X[, -1, drop = FALSE]
  cuts <- length(exact$alpha)
  shared <- seq_len(cuts + ncol(x))
  total <- information <- variance <- 0
  for (i in seq_len(nrow(x))) {
    design <- cbind(diag(cuts), rep(1, cuts) %o% x[i, ], (diag(cuts) %x% t(x[i, ]))[, -seq_len(ncol(x))])
    above <- plogis(sum(x[i, ] * exact$beta) - exact$alpha)
    scores <- t(design) %*% (outer(seq_len(cuts), seq_len(cuts + 1), "<") - above)
    total <- total + frame$.w[i] * scores[, as.integer(frame$.y[i])]
    information <- information + frame$.w[i] * t(design) %*% (above * (1 - above) * design)
    variance <- variance + frame$.w[i] * scores %*% (-diff(c(1, above, 0)) * t(scores))
  }
  own <- solve(information)[-shared, ]
  drop(t(own %*% total) %*% solve(own %*% variance %*% t(own), own %*% total))
}

case <- function(data, left, right, link = "logit", weights = NULL, test = link == "logit") {
  with(fits(data, left, right, link, weights), list(
    data = data, formula = paste(left, "~", right), link = link, weights = weights,
    coef = as.list(coef(fit)), thresholds = as.list(fit$zeta),
    std_error = unname(sqrt(diag(vcov(exact)))), aic = AIC(fit), bic = BIC(fit),
    df_residual = fit$df.residual, first_row = unname(fitted(fit)[1, ]),
    dropped = I(drop1(exact, test = "Chisq")$LRT[-1]), brant = if (test) brant(fit),
    score = if (test) score(exact, frame)
  ))
}

satisfied <- levelled("Sat", "Low", "Medium", "High")
improved <- levelled("Improved", "None", "Some", "Marked")
cases <- list(
  case("MASS/housing", satisfied, "Infl + Type + Cont", weights = "Freq"),
  case("MASS/housing", satisfied, "Infl * Cont", "probit", "Freq"),
  case("MASS/housing", satisfied, "Infl + Type", "cloglog", "Freq"),
  case("carData/WVS", levelled("poverty", "Too Little", "About Right", "Too Much"),
       "gender + religion + degree + country * age"),
  case("carData/BEPS", "economic.cond.national", "age + gender + Europe + Blair"),
  case("carData/BEPS", "Europe", "age + political.knowledge + vote"),
  case("carData/Womenlf", levelled("partic", "not.work", "parttime", "fulltime"),
       "hincome + children"),
  case("carData/Chile", levelled("education", "P", "S", "PS"), "log(income) + age + sex"),
  case("carData/Mroz", "k5", "age + wc + offset(inc / 100)", test = FALSE),
  case("MASS/birthwt", "cut(bwt, c(0, 2500, 3000, 3500, 5000))", "lwt + smoke + age"),
  case("survival/pbc", "stage", "age + log(bili) + albumin + platelet"),
  case("survival/cancer", "ph.karno", "age + sex + wt.loss", test = FALSE),
  case("survival/colon", "differ", "nodes + age + rx"),
  case("datasets/mtcars", "carb", "hp + wt", "probit"),
  case("heart", "Ca", "Age + Sex + Oldpeak + Chol")
)

heart <- fits("heart", "Ca", "Age + Sex + Oldpeak + Chol")
wide <- fits("heart", "Ca", "Age + Sex + ChestPain + RestBP + Chol + Fbs + MaxHR + ExAng + Oldpeak")
averaged <- function(found) as.list(as.data.frame(found)[c("estimate", "std.error")])
clusters <- seq_len(nrow(heart$frame)) %% 60
store(list(
  cases = cases,
  profile = unname(confint(profile(heart$exact, alpha = 0.01, nsteps = 100, max.steps = 500))),
  clustered = unname(sqrt(diag(sandwich::vcovCL(heart$exact, clusters, type = "HC0")))),
  backward = labels(terms(step(polr(formula(wide$fit), wide$frame), trace = 0))),
  slopes = averaged(avg_slopes(heart$exact, variables = "Age")),
  contrasts = averaged(avg_comparisons(heart$exact, variables = "Sex")),
  concordance = rms::lrm(.y ~ Age + Sex + Oldpeak + Chol, heart$frame)$stats[["C"]]
), "ordinal")
