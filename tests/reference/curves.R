source("tests/reference/common.R")
suppressMessages({library(rms); library(survey); library(sandwich)})

heart <- dataset("heart")
heart$z <- (heart$MaxHR - 150) / 20 # lrm cannot fit the raw cube
heart_limits <- datadist(heart); options(datadist = "heart_limits")
knots <- rcspline.eval(heart$MaxHR, nk = 4, knots.only = TRUE)

# rms's contrast of the quartiles, and its tests of the whole term and of non-linearity.
from_rms <- function(fit, name = "MaxHR") {
  row <- summary(fit)[name, ]
  tests <- anova(fit)
  at <- match(name, rownames(tests))
  list(quartiles = unname(row[1:2]), rise = unname(row[c(4, 6, 7)]),
       whole = tests[at, "P"], bend = tests[at + 1, "P"])
}
logistic <- lrm(AHD ~ rcs(MaxHR, knots) + Age + Sex, heart, x = TRUE, y = TRUE, eps = 1e-12)
against <- contrast(logistic, list(MaxHR = c(71, 202)), list(MaxHR = 150))

# The multinomial model, with the line as the first of rms's columns.
# They are scaled, or else the generalised inverse in nnet's vcov() drops a direction.
basis <- scale(rcspline.eval(heart$MaxHR, knots, inclx = TRUE))
classes <- nnet::multinom(Slope ~ basis, heart, trace = FALSE, reltol = 1e-15, maxit = 2000)
b <- c(t(coef(classes))); bent <- c(3, 4, 7, 8)
ends <- rcspline.eval(quantile(heart$MaxHR, c(0.25, 0.75)), knots, inclx = TRUE)

heart$w <- heart$Chol / 100 + (heart$Sex == "Male") * heart$Age / 17
surveyed <- function(by) {
  design <- svydesign(~1, weights = ~w, data = heart)
  each <- lapply(levels(heart[[by]]), function(level) design[heart[[by]] == level, ])
  two <- length(each) == 2
  model <- reformulate(by, "Age")
  # svyranktest's ranks of tied values depend on the rows' order, so here none are tied.
  design <- update(design, untied = Oldpeak + seq_along(Oldpeak) / 1e6)
  list(
    mean = sapply(each, function(d) unname(coef(svymean(~Age, d)))),
    sd = sapply(each, function(d) sqrt(svyvar(~Age, d)[1])),
    quartiles = t(sapply(each, function(d) unname(coef(svyquantile(~Chol, d, 1:3 / 4))))),
    percent = c(t(sapply(each, function(d) 100 * coef(svymean(~ChestPain, d))))),
    p_mean = c(if (two) svyttest(model, design)$p.value else regTermTest(svyglm(model, design), by)$p),
    p_median = c(svyranktest(reformulate(by, "untied"), design)$p.value),
    p_count = unname(svychisq(reformulate(c("ChestPain", by)), design)$p.value),
    p_sparse = unname(svychisq(reformulate(c("RestECG", by)), design)$p.value)
  )
}

store(list(
  knots = knots,
  logistic = from_rms(logistic),
  robust = from_rms(robcov(logistic)),
  linear = from_rms(ols(Oldpeak ~ rcs(MaxHR, knots) + Age + Sex, heart)),
  placed = from_rms(lrm(AHD ~ rcs(MaxHR, 5) + Age + Sex, heart, eps = 1e-12)),
  joined = from_rms(lrm(AHD ~ lsp(MaxHR, c(130, 160)) + Age + Sex, heart, eps = 1e-12)),
  spanning = from_rms(lrm(AHD ~ rcs(MaxHR, c(71, 130, 160, 202)) + Age + Sex, heart, eps = 1e-12)),
  polynomial = from_rms(lrm(AHD ~ pol(z, 3) + Age + Sex, heart, eps = 1e-12), "z"),
  against = with(against, unname(cbind(Contrast, Lower, Upper))),
  classes = list(
    rise = unname(drop(coef(classes)[, -1] %*% ((ends[2, ] - ends[1, ]) / attr(basis, "scaled:scale")))),
    bend = pchisq(drop(b[bent] %*% solve(vcov(classes)[bent, bent], b[bent])), 4, lower.tail = FALSE)
  ),
  surveyed = list(AHD = surveyed("AHD"), Slope = surveyed("Slope"))
), "curves")
