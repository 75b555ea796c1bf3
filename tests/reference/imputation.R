# Rubin's rules, on imputations that mice made. Needs mice, mitml, sandwich and jsonlite.
source("tests/reference/common.R")
hepatitis <- dataset("hepatitis")[c("died", "age", "albumin", "protime", "bilirubin", "ascites")]
hepatitis$band <- cut(hepatitis$bilirubin, c(0, 0.8, 1.5, 9), labels = c("low", "mid", "high"))
hepatitis$bilirubin <- NULL
imputations <- mice::mice(hepatitis, m = 5, seed = 1, printFlag = FALSE)
copies <- mice::complete(imputations, "all")
tight <- glm.control(1e-15, 100)

pooled <- function(fitter, formula, smaller) {
  fits <- lapply(copies, function(data) fitter(formula, data))
  rules <- mice::pool(mice::as.mira(fits))
  table <- summary(rules, conf.int = TRUE)
  test <- mice::D1(mice::as.mira(fits), mice::as.mira(lapply(copies, function(data) fitter(smaller, data))))
  list(estimate = table$estimate, std_error = table$std.error, statistic = table$statistic,
       p_value = table$p.value, conf_low = table$`2.5 %`, conf_high = table$`97.5 %`,
       df = table$df, fmi = rules$pooled$fmi, d1 = unname(test$result[1, c(1, 4)]))
}
# glm stops while its coefficients still move in the eighth digit, so it is started again and again.
settled <- function(family) function(formula, data) {
  fit <- glm(formula, family, data, control = tight)
  for (again in 1:20) fit <- do.call(glm, list(formula, family, data, start = coef(fit)))
  fit
}
robust <- function() {
  fits <- lapply(copies, function(data) lm(age ~ albumin + protime, data))
  within <- sapply(fits, function(fit) sandwich::vcovHC(fit, "HC3")[3, 3])
  rules <- mice::pool.scalar(sapply(fits, coef)[3, ], within, n = 155, k = 3)
  list(std_error = sqrt(rules$t), df = rules$df, fmi = rules$fmi)
}
store(list(
  filled = lapply(unname(copies), function(data) {
    lapply(setNames(nm = c("albumin", "protime", "ascites", "band")), function(name) {
      as.vector(data[[name]][is.na(hepatitis[[name]])])
    })
  }),
  logistic = pooled(settled(binomial()), died ~ age + protime + ascites + band,
                    died ~ age + protime + ascites),
  linear = pooled(lm, age ~ albumin + protime + band, age ~ albumin + protime),
  imputed_outcome = pooled(lm, albumin ~ age + protime + band, albumin ~ age + protime),
  quasi = pooled(settled(quasipoisson()), age ~ albumin + band, age ~ albumin),
  robust = robust()
), "imputation")
