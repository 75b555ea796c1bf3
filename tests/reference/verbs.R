# update, subset, vcov and influence measures, with and without prior weights.
source("tests/reference/common.R")
d <- dataset("MASS/birthwt")
d$w <- 1 + d$age %% 3
d$lwt[c(3, 50)] <- NA
d$trials <- d$ftv + d$ptl + 1

cases <- read.table(sep = "|", strip.white = TRUE, text = "
gaussian | bwt ~ age + smoke | . ~ . - smoke + lwt
gaussian | bwt + 100 ~ age + smoke | ./1000 ~ .^2 + factor(race)
gaussian | bwt ~ I(ptl > 0) + age | log(.) ~ . * smoke - 1
binomial | low ~ age | ~ . + lwt + smoke
binomial | cbind(ftv, trials - ftv) ~ age | . ~ . + lwt
poisson | ftv ~ smoke + offset(log(age)) | . ~ . + lwt
quasipoisson | ftv ~ smoke | . ~ . + lwt
Gamma | bwt ~ smoke | . ~ . + lwt
", col.names = c("family", "formula", "change"))
cases <- merge(cases, data.frame(weighted = c(FALSE, TRUE)))

store(lapply(seq_len(nrow(cases)), function(at) with(cases[at, ], {
  d$prior <- if (weighted) d$w else 1
  first <- if (family == "gaussian") lm(as.formula(formula), d, weights = prior) else
    glm(as.formula(formula), family, d, weights = prior, control = glm.control(1e-14, 100))
  fit <- update(first, as.formula(change), subset = age >= 18 & lwt < 200)
  rows <- list(fitted = fitted(fit), residual = residuals(fit), leverage = hatvalues(fit),
               studentized = rstudent(fit), cooks_distance = cooks.distance(fit))
  c(cases[at, ], list(coef = as.list(coef(fit)), vcov = unname(vcov(fit)), nobs = nobs(fit),
                      rows = as.integer(names(fitted(fit)))[1:6] - 1,
                      influence = lapply(rows, function(each) unname(each[1:6]))))
})), "verbs")
