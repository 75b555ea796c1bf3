source("tests/reference/common.R")
suppressMessages({library(rms); library(metafor)})

pool <- function(effects, variances, back) {
  fit <- rma(effects, variances, method = "PM", test = "t", control = list(tol = 1e-12))
  found <- predict(fit, pi.type = "Riley")
  list(mean = back(c(found$pred, found$ci.lb, found$ci.ub)),
       new = back(c(found$pi.lb, found$pi.ub)), tau = sqrt(fit$tau2))
}
values <- list(varied = c(0.62, 0.81, 0.74, 0.7, 0.88, 0.77), alike = c(0.74, 0.75, 0.76, 0.75))
pooling <- lapply(values, function(x) {
  errors <- 0.02 + seq_along(x) / 200
  list(values = x, errors = errors, plain = pool(x, errors^2, identity),
       logit = pool(qlogis(x), (errors / (x * (1 - x)))^2, plogis))
})

births <- dataset("MASS/birthwt")
births$race <- factor(births$race)
set.seed(1)
fit <- lrm(low ~ age + lwt + race + smoke + ptl + ht + ui + ftv, births, x = TRUE, y = TRUE)
risks <- c(0.1, 0.3, 0.5, 0.7)
curve <- calibrate(fit, B = 1000, predy = risks)
calibrated <- list(predicted = risks, corrected = unname(curve[, "calibrated.corrected"]))

# A model of the odd rows, judged on the even ones with an intercept for each sex.
heart <- dataset("heart")
odd <- seq_len(nrow(heart)) %% 2 == 1
new <- heart[!odd, ]
new$odds <- predict(glm(AHD ~ Age + MaxHR, binomial, heart[odd, ], epsilon = 1e-14), new)
within <- glm(AHD ~ odds + factor(Sex), binomial, new, epsilon = 1e-14)

store(list(pooling = pooling, calibrate = calibrated, slope_within = coef(within)[["odds"]]),
      "validation")
