# Sampling weights, clusters, update and influence. Needs survey, estimatr and jsonlite.
source("tests/reference/common.R")
heart <- dataset("heart")
heart$site <- heart$RestBP %% 9
heart$ill <- as.numeric(heart$AHD == "Yes")
design <- survey::svydesign(~1, weights = ~Chol, data = heart)
by_site <- survey::svydesign(~site, weights = ~Chol, data = heart)

surveyed <- function(formula, family, design) {
  fit <- survey::svyglm(formula, design, family = family, control = glm.control(1e-13))
  list(table = unname(coef(summary(fit))), limits = unname(confint(fit)))
}
robust <- function(formula) {
  fit <- estimatr::lm_robust(formula, heart, clusters = site, se_type = "CR2")
  lapply(fit[c("std.error", "df", "p.value", "conf.low", "conf.high")], unname)
}
influences <- function(fit) {
  lapply(list(fitted = fitted(fit), residual = residuals(fit), leverage = hatvalues(fit),
              studentized = rstudent(fit), cooks_distance = cooks.distance(fit)),
         function(each) unname(each[1:12]))
}
tight <- glm.control(1e-13, 100)
store(list(
  survey = list(
    gaussian = surveyed(MaxHR ~ Age + ChestPain, gaussian(), design),
    binomial = surveyed(ill ~ Age + ChestPain, quasibinomial(), design),
    poisson = surveyed(RestBP ~ Age + ChestPain, quasipoisson(), design),
    clustered = surveyed(ill ~ Age + ChestPain, quasibinomial(), by_site)),
  cr2 = list(plain = robust(MaxHR ~ Age + ChestPain + I(site > 5)),
             fixed = robust(MaxHR ~ Age + Sex + factor(site))),
  influence = list(
    gaussian = influences(lm(MaxHR ~ Age + Sex, heart)),
    binomial = influences(glm(ill ~ Age + Sex, binomial, heart, control = tight)),
    gamma = influences(glm(MaxHR ~ Age + Sex, Gamma, heart, control = tight)))
), "designs")
