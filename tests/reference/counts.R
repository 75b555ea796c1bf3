source("tests/reference/common.R")

# Counts from about 1,000 to a billion, far more variable than Poisson counts or barely so.
# At the largest, rounding keeps glm.fit from meeting its own threshold, and it warns.
set.seed(1)
x <- round(rnorm(80), 2)
case <- function(level, theta) {
  y <- rnbinom(length(x), mu = exp(level + x / 3), size = theta)
  fit <- MASS::glm.nb(y ~ x, control = glm.control(epsilon = 1e-9, maxit = 200))
  list(y = y, coef = unname(coef(fit)), std_error = unname(sqrt(diag(vcov(fit)))),
       theta = fit$theta, theta_std_error = fit$SE.theta, deviance = deviance(fit),
       loglik = sum(dnbinom(y, mu = fitted(fit), size = fit$theta, log = TRUE)))
}
poisson_case <- function(level) {
  y <- rpois(length(x), exp(level + x / 3))
  fit <- glm(y ~ x, family = poisson)
  list(y = y, coef = unname(coef(fit)), std_error = unname(sqrt(diag(vcov(fit)))),
       loglik = as.numeric(logLik(fit)))
}
store(list(x = x,
           negative_binomial = Map(case, c(7, 7, 14, 14, 20), c(2, 500, 2, 1e3, 2)),
           poisson = lapply(c(14, 20), poisson_case)), "counts")
