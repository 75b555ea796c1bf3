# R's design matrices. Each is stored as its names and two weighted sums of every column,
# for the rows it was learned on and for new rows beyond their range. Needs rms and MASS.
source("tests/reference/common.R")
library(splines)
suppressMessages(library(rms))

d <- dataset("MASS/birthwt")
d$race <- factor(c("white", "Black", "other")[d$race])
d$smoke <- d$smoke == 1
d$visits <- factor(c("none", "one", "More")[pmin(d$ftv, 2) + 1])
d$lwt[c(3, 50)] <- NA
d$race[7] <- NA
d$`mother's age` <- d$age
d <- d[c("bwt", "age", "lwt", "race", "smoke", "ptl", "ftv", "visits", "mother's age")]
new <- d[8:20, ]
new$age <- seq(5, 65, by = 5)

digest <- function(x) {
  x <- x[, colnames(x) != "(Intercept)", drop = FALSE]
  rows <- seq_len(nrow(x))
  I(signif(c(crossprod(x, cbind(sin(rows), sqrt(rows)))), 11))
}

design <- function(right) {
  formula <- as.formula(paste("bwt ~", right))
  # R drops rows for gaps in a variable that was subtracted. modelsel does not, so fill those.
  model <- terms(formula, data = d)
  offsets <- as.character(attr(model, "variables"))[attr(model, "offset") + 1]
  used <- c(attr(model, "term.labels"), offsets)
  used <- unlist(lapply(used, function(text) all.vars(str2lang(text))))
  for (name in setdiff(names(d), used)) d[[name]][is.na(d[[name]])] <- d[[name]][1]
  frame <- model.frame(formula, d, drop.unused.levels = TRUE)
  model <- terms(frame)
  x <- model.matrix(model, frame)
  answer <- list(labels = I(attr(model, "term.labels")), intercept = attr(model, "intercept") == 1,
                 names = I(setdiff(colnames(x), "(Intercept)")), rows = nrow(x), sums = digest(x))
  if (!is.null(model.offset(frame))) answer$offset <- sum(model.offset(frame))
  if (grepl("^(poly|ns|bs|scale|rcs|pol|lsp|splines::ns)\\(", right)) {
    later <- suppressWarnings(model.frame(model, new, xlev = .getXlevels(model, frame)))
    answer$new <- digest(model.matrix(model, later))
  }
  answer
}

chosen <- c(
  "1", ".", ". - age", ".^2 - `mother's age`:age", "age + race", "race:age + lwt",
  "race * visits * age", "race:visits", "race:smoke + age", "0 + race + visits", "age + smoke - 1",
  "0 + age + age:race + smoke", "-1 + race:age", "0 + age:race + age:visits", "0 + age + 1",
  "race/age", "(race + smoke)/age", "race/smoke/age", "age %in% race", "race + visits %in% race",
  "(age + lwt + race)^2", "(age + lwt + race + smoke)^3 - age:lwt", "age:lwt + age:race",
  "`mother's age` * race", "age + I(age^2)", "I(age/10 - 2*lwt^-1)", "I(-age^2 + (lwt - 1)*1e5)",
  "log(lwt) + log2(age) + log10(age) + log1p(ptl) + exp(ptl) + sqrt(ftv) + abs(age - 25)",
  "log(age, base = 3) + I(age %% 7) + I(age %/% 10) + I(0.0001 * age)", "I(lwt > 120)",
  "I(age > 20 & lwt < 130)", "I(!smoke | lwt >= 150)", "I(race == 'white') + I(visits != \"one\")",
  "I(visits %in% c('one', 'More')) + I(ftv %in% 2:4)", "I(smoke * age)", "I(smoke == TRUE)",
  "factor(ftv)", "as.factor(ptl):age", "factor(ftv, levels = c(2, 1, 0))",
  "factor(ptl, levels = 0:3, labels = c('no', 'one', 'more', 'more'))",
  "factor(smoke, labels = c('never', 'ever'))", "relevel(race, ref = 'white') * smoke",
  "relevel(factor(ftv), '2')", "C(factor(ftv), contr.poly)", "C(visits, poly) * age",
  "as.numeric(race) + as.numeric(smoke)", "ifelse(ptl > 0, log(ptl), -1)",
  "ifelse(lwt > 120, 'heavy', 'Light')", "ifelse(age > 20, smoke, FALSE)",
  "pmin(age, 30) + pmax(lwt, 100, 5 * age)",
  "I(age - mean(age)) + I(age/sd(age))", "cut(age, 3)", "cut(lwt, c(100, 120, 1500))",
  "cut(age, c(-Inf, 20, 30, Inf))", "cut(age, c(14, 20, Inf), include.lowest = TRUE)",
  "cut(age, breaks = c(14, 25, 45), right = FALSE, include.lowest = TRUE):lwt",
  "cut(age, c(0, 20, 30, 99), labels = c('young', 'mid', 'old'))",
  "cut(age, quantile(age), include.lowest = TRUE)", "cut(age, c(10, 20.01, 20.02, 50))",
  "poly(age, 1)", "poly(age, 4) + lwt", "poly(age, 3, raw = TRUE)", "poly(age, degree = 2) * race",
  "scale(age) + scale(lwt)", "scale(age, center = FALSE)", "scale(age, center = 20, scale = 10)",
  "scale(age, scale = FALSE)", "ns(age)", "ns(age, 4) + lwt", "ns(lwt, df = 3):smoke",
  "ns(age, knots = c(20, 30))", "ns(age, df = 3, Boundary.knots = c(18, 35))",
  "ns(age, df = 4, intercept = TRUE) - 1", "ns(log(age), 2)", "ns(ftv, 3)",
  "ns(age, knots = quantile(age, c(0.3, 0.6)))", "bs(age)", "bs(age, df = 6) + race",
  "bs(age, knots = 25, degree = 1)", "bs(age, knots = c(20, 30), degree = 2)",
  "bs(age, df = 5, Boundary.knots = c(18, 35))", "age + offset(log(lwt)) + offset(ptl)",
  "rcs(age)", "rcs(age, 3) * smoke", "rcs(log(lwt), 4)", "rcs(age, c(30, 18, 24))", "rcs(ftv, 4)",
  "rms::rcs(lwt, parms = 7) + race", "pol(age)", "pol(age, 3):race", "lsp(age, 25)",
  "lsp(age, c(20, 30)) * smoke", "splines::ns(age, 3)", "stats::poly(age, deg = 2, raw = T)",
  "base::log(age)", "ns(age, knots = seq(20, 35, 5))",
  "ns(age, 2, Boundary.knots = range(age))", "(ptl > 0) * race + (age %% 2)",
  "(!smoke) + (age > 20 & lwt < 130):age", "interaction(race, smoke)", "interaction(ptl, visits)",
  "interaction(race, smoke, ptl > 0, sep = '_', lex.order = TRUE, drop = T):age",
  "paste(visits, smoke)", "paste(ftv * 5, 'x', smoke, sep = '')", "paste0('n', ptl)",
  "as.character(ftv * 5)", "as.numeric(as.character(factor(ftv * 5)))", "as.logical(ptl)",
  "as.logical(as.character(smoke))", "as.integer(-age/7) + as.integer(race) + as.integer(smoke)",
  "unclass(visits) + as.double(smoke)", "droplevels(visits)",
  "as.numeric(droplevels(cut(age, c(0, 5, 20, 30, 50))))",
  "as.numeric(factor(cut(age, c(0, 5, 20, 30, 50))))", "ordered(ftv) + as.ordered(race):age",
  "ordered(visits, levels = c('none', 'one', 'More'))", "factor(ptl, ordered = TRUE)",
  "factor(ordered(ptl)) + factor(ordered(ftv), ordered = F)", "cut(age, 3, ordered_result = TRUE)",
  "cut(age, 4, labels = FALSE)", "factor(cut(lwt, seq(100, 200, by = 25), labels = F))",
  "cut(age, quantile(age, seq(0, 1, length = 4)), include.lowest = T)", "I(ftv %in% seq(3))",
  "cut(age, seq(to = 50, by = 10, length.out = 5))", "cut(age/100, seq(0.5, 0.1, -0.1))",
  "round(age/2) + round(age/20, 1) + round(lwt, digits = -1) + round(-lwt/1000, 2)",
  "is.na(lwt) + ifelse(is.na(lwt), 0, lwt)", "ifelse(is.na(race), 'unknown', as.character(race))",
  "I(age/IQR(age)) + I(age/mad(age)) + I(age/var(age)) + I(age/sum(age))",
  "rank(age) + rank(ftv, ties.method = 'min') + rank(ptl, ties = 'max')",
  "qnorm(rank(age)/(length(age) + 1))", "qlogis(age/50) + plogis(ftv) + pnorm(ptl) + expm1(ptl)",
  "asinh(ftv) + asin(sqrt(age/50)) + tanh(ptl) + atan(age) + sign(age - 25) + trunc(-age/7)",
  "C(race, sum) * age", "C(race, contr.sum) * C(visits, 'contr.helmert')", "0 + C(race, sum)",
  "C(factor(ftv), helmert)", "C(race, contr.sum(3)):smoke + smoke", "C(race, SAS) + C(visits)",
  "C(race, base = 2)", "C(visits, contr = contr.treatment, base = 3)",
  "C(visits, MASS::contr.sdif)", "C(factor(ftv), poly, 2)",
  "C(visits, contr.poly, scores = c(4, 0, 1))", "C(ordered(ptl), treatment)"
)

set.seed(1)
random <- function(depth) {
  if (depth == 0) return(sample(c("age", "lwt", "race", "smoke", "visits"), 1))
  operator <- sample(c("+", "+", "+", ":", ":", "*", "/", "%in%"), 1)
  paste0("(", random(depth - 1), " ", operator, " ", random(sample(depth, 1) - 1), ")")
}
drawn <- replicate(40, paste(sample(c("", "0 +"), 1), random(2), "+", random(1), "-", random(0)))

words <- c("b", "A", "a", "B", "Zoe", "\u00e9t\u00e9", "eu", "10", "9", "<50", ">=50", "50-60",
           "a b", "ab", "a_b", "a-b", "(x)")
store(list(designs = sapply(c(chosen, drawn), design, simplify = FALSE), sorted = sort(words)),
      "formula")
