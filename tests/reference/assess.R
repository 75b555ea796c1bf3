# pROC's and rms's answers for ROC curves, calibration and the optimism bootstrap.
source("tests/reference/common.R")
suppressMessages({ library(pROC); library(rms) })

curve_of <- function(y, score) roc(y, score, levels = c(0, 1), direction = "<", quiet = TRUE)

# Each case has a larger model and a smaller one, judged on the same complete rows.
cases <- list(
  liver = list("disease", "yes", "Age + Gender + Direct_Bilirubin + Albumin", "Age"),
  heart = list("AHD", "Yes", "Age + Sex + ChestPain + MaxHR + Thal", "Sex + ChestPain"),
  "MASS/birthwt" = list("low", 1, "age + log(lwt) + factor(race) * smoke", "factor(race) + smoke"),
  "MASS/Pima.te" = list("type", "Yes", "glu + bmi + poly(age, 2)", "npreg"),
  "datasets/infert" = list("case", 1, "education + induced + spontaneous", "spontaneous"),
  "survival/pbc" = list("status", 2, "age + log(bili) + chol + sex", "albumin + edema")
)

delong <- Map(function(name, case) {
  formulas <- paste(case[[1]], "~", unlist(case[3:4]))
  used <- unique(unlist(lapply(formulas, function(f) all.vars(as.formula(f)))))
  data <- na.omit(dataset(name)[used])
  y <- data[[case[[1]]]] <- as.numeric(data[[case[[1]]]] == case[[2]])
  risks <- lapply(formulas, function(f) fitted(glm(as.formula(f), binomial, data, epsilon = 1e-14)))
  # R's fitted values for identical rows can differ in the last bit, which would break their tie.
  risks <- lapply(risks, signif, 13)
  large <- curve_of(y, risks[[1]])
  small <- curve_of(y, risks[[2]])
  paired <- roc.test(large, small, method = "delong", paired = TRUE)
  odd <- seq_along(y) %% 2 == 1
  unpaired <- roc.test(curve_of(y[odd], risks[[1]][odd]), curve_of(y[!odd], risks[[2]][!odd]),
                       method = "delong", paired = FALSE)
  best <- function(...) {
    as.list(coords(large, "best", ret = c("threshold", "sensitivity", "specificity", "ppv", "npv"),
                   ...)[1, ])
  }
  # Calibration of a model from the odd rows on the even ones.
  half <- glm(as.formula(formulas[1]), binomial, data[odd, ], epsilon = 1e-14)
  odds <- predict(half, data[!odd, ])
  list(formulas = formulas, event = case[[2]], columns = used,
       large = as.numeric(ci.auc(large)), small = as.numeric(ci.auc(small)),
       paired = c(paired$statistic[[1]], paired$p.value), paired_ci = as.numeric(paired$conf.int),
       unpaired = c(unpaired$statistic[[1]], unpaired$p.value),
       youden = best(), costly = best(best.weights = c(3.1, mean(y))),
       slope = coef(glm(y[!odd] ~ odds, binomial, epsilon = 1e-14))[[2]],
       intercept = coef(glm(y[!odd] ~ offset(odds), binomial, epsilon = 1e-14))[[1]],
       brier = mean((y[!odd] - plogis(odds))^2))
}, names(cases), cases)

# rms draws sample(n, replace = TRUE) once for each resample, so the seed replays its draws.
replay <- function(fit, n) {
  set.seed(7)
  copies <- t(replicate(20, tabulate(sample(n, replace = TRUE), n)))
  set.seed(7)
  table <- validate(fit, B = 20)
  list(copies = apply(copies, 1, paste, collapse = " "),
       corrected = as.list(table[, "index.corrected"]))
}
births <- dataset("MASS/birthwt")
bootstrap <- list(
  logistic = replay(lrm(low ~ age + lwt + smoke + ui, births, x = TRUE, y = TRUE), nrow(births)),
  linear = replay(ols(bwt ~ age + lwt + smoke + ui, births, x = TRUE, y = TRUE), nrow(births))
)

wilson <- as.numeric(prop.test(17, 40, correct = FALSE)$conf.int)
store(list(delong = delong, bootstrap = bootstrap, wilson_17_of_40 = wilson), "assess")
