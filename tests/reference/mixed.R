# Mixed models by lme4 and lmerTest. Optimisers are tightened: their defaults give four digits.
source("tests/reference/common.R")
suppressMessages(library(lmerTest))

linear <- list(
  sleep_intercept = list("lme4/sleepstudy", "Reaction ~ Days + (1 | Subject)"),
  sleep_slope = list("lme4/sleepstudy", "Reaction ~ Days + (Days | Subject)"),
  slope_alone = list("lme4/sleepstudy", "Reaction ~ Days + (0 + Days | Subject)"),
  dyes = list("lme4/Dyestuff", "Yield ~ 1 + (1 | Batch)"),
  no_variance = list("lme4/Dyestuff2", "Yield ~ 1 + (1 | Batch)"),
  jaws = list("nlme/Orthodont", "distance ~ age * Sex + (1 + age | Subject)"),
  chicks = list("datasets/ChickWeight", "weight ~ Time * factor(Diet) + (1 + Time | Chick)"),
  pups = list("nlme/RatPupWeight", "weight ~ Treatment + sex + Lsize + (1 | Litter)"),
  weighted = list("nlme/RatPupWeight", "weight ~ Treatment + sex + (1 | Litter)", "Lsize"),
  schools = list("nlme/MathAchieve", "MathAch ~ SES + MEANSES + Sex + (1 + Minority | School)"),
  boys = list("nlme/Oxboys", "height ~ poly(age, 2) + (age + I(age^2) | Subject)"),
  machines = list("nlme/Machines", "score ~ Machine + (0 + Machine | Worker)"),
  milk = list("nlme/Milk", "protein ~ Diet + log(Time) + offset(Time / 100) + (1 | Cow)"),
  on_the_edge = list("datasets/Orange", "circumference ~ I(age / 365) + (I(age / 365) | Tree)")
)
general <- list(
  herds = list("lme4/cbpp", "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)", "binomial", "logit", 25),
  thoughts = list("HSAUR/schizophrenia2", "I(disorder == 'present') ~ onset * month + (1 | subject)", "binomial", "logit", 100),
  bacteria = list("MASS/bacteria", "I(y == 'y') ~ trt + I(week > 2) + (1 | ID)", "binomial", "logit", 25),
  probit = list("MASS/bacteria", "I(y == 'y') ~ trt + week + (1 | ID)", "binomial", "probit", 25),
  cloglog = list("lme4/cbpp", "cbind(incidence, size - incidence) ~ period + (1 | herd)", "binomial", "cloglog", 25),
  wheeze = list("geepack/ohio", "resp ~ age + smoke + (1 | id)", "binomial", "logit", 40),
  seizures = list("MASS/epil", "y ~ lbase * trt + lage + V4 + (1 | subject)", "poisson", "log", 25),
  claims = list("MASS/Insurance", "Claims ~ Group + offset(log(Holders)) + (1 | Age)", "poisson", "log", 25),
  ticks = list("lme4/grouseticks", "TICKS ~ factor(YEAR) + scale(HEIGHT) + (1 | INDEX)", "poisson", "log", 40),
  seizure_slopes = list("MASS/epil", "y ~ lbase + trt + period + (1 + period | subject)", "poisson", "log", 1),
  districts = list("mlmRev/Contraception", "I(use == 'Y') ~ urban + scale(age) + factor(livch) + (1 + urban | district)", "binomial", "logit", 1),
  probit_slopes = list("mlmRev/Contraception", "I(use == 'Y') ~ urban + (1 + urban | district)", "binomial", "probit", 1)
)

shared <- function(case, fit, data) {
  effects <- ranef(fit, condVar = TRUE)[[1]]
  first <- head(seq_len(nrow(effects)), 5)
  list(data = case[[1]], formula = case[[2]], terms = I(names(fixef(fit))),
       coefficients = unname(coef(summary(fit))), covariance = unname(VarCorr(fit)[[1]][, , drop = FALSE]),
       groups = I(rownames(effects)[first]), effects = unname(as.matrix(effects[first, , drop = FALSE])),
       effect_variances = I(attr(effects, "postVar")[1, 1, first]),
       fitted = unname(head(fitted(fit), 12)), residuals = unname(head(residuals(fit), 12)))
}

tight <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-12, maxfun = 1e5))
fit_linear <- function(case) {
  data <- dataset(case[[1]])
  data$w <- if (length(case) > 2) data[[case[[3]]]] else 1
  both <- lapply(c(TRUE, FALSE), function(reml) suppressMessages(
    do.call(lmer, list(as.formula(case[[2]]), data, REML = reml, weights = data$w, control = tight))))
  fit <- both[[1]]
  tests <- if (length(fixef(fit)) > 1) drop1(fit)
  c(shared(case, fit, data), list(
    weights = if (length(case) > 2) case[[3]], residual = sigma(fit)^2, reml = REMLcrit(fit),
    loglik = c(logLik(both[[2]])), aic = AIC(both[[2]]), bic = BIC(both[[2]]),
    tested = as.list(rownames(tests)), f = as.list(tests$`F value`), f_p = as.list(tests$`Pr(>F)`)))
}

tighter <- glmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-9, maxfun = 1e5), tolPwrss = 1e-12)
fit_general <- function(case) {
  data <- dataset(case[[1]])
  family <- get(case[[3]])(link = case[[4]])
  fit <- glmer(as.formula(case[[2]]), data, family, nAGQ = case[[5]], control = tighter)
  # With several nodes, lme4's log-likelihood is relative to that of the saturated model.
  plain <- glm(reformulas::nobars(as.formula(case[[2]])), family, data)
  saturated <- if (case[[5]] > 1) c(logLik(plain)) + deviance(plain) / 2 else 0
  c(shared(case, fit, data), list(family = case[[3]], link = case[[4]], loglik = c(logLik(fit)) + saturated))
}

sleep <- dataset("lme4/sleepstudy")
ladder <- anova(lmer(Reaction ~ 1 + (1 | Subject), sleep), lmer(Reaction ~ Days + (1 | Subject), sleep),
                lmer(Reaction ~ Days + (Days | Subject), sleep, control = tight))
pups <- lmer(weight ~ Treatment * sex + Lsize + (1 | Litter), dataset("nlme/RatPupWeight"), control = tight)
means <- as.data.frame(emmeans::emmeans(pups, "Treatment", lmer.df = "satterthwaite"))

counts <- lapply(c(y ~ lbase + trt + period + (1 | subject), y ~ lbase + trt + period + (1 + period | subject)),
                 function(f) logLik(glmer(f, dataset("MASS/epil"), poisson, control = tighter)))

orange <- dataset("datasets/Orange")
edge <- suppressMessages(lmer(circumference ~ I(age / 365) + (I(age / 365) | Tree), orange, control = tight))
edge <- coef(summary(edge, ddf = "Kenward-Roger"))

store(list(singular = unname(edge[, "Std. Error"] * qt(0.975, edge[, "df"])),
           slopes_ratio = 2 * c(counts[[2]] - counts[[1]]),
           linear = lapply(linear, fit_linear), general = lapply(general, fit_general),
           ladder = list(statistic = ladder$Chisq, df = ladder$Df, aic = ladder$AIC, p = ladder$`Pr(>Chisq)`),
           means = unname(as.matrix(means[c("emmean", "SE", "lower.CL", "upper.CL")]))), "mixed")
