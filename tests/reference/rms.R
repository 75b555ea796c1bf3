# rms's knots, in samples small and large, tied and not, and its fits. Needs rms.
source("tests/reference/common.R")
suppressMessages(library(rms))

knots <- list()
for (name in c("MASS/birthwt", "MASS/Boston", "datasets/mtcars", "carData/Mroz")) {
  d <- Filter(is.numeric, dataset(name))
  for (column in names(d)) for (rows in unique(pmin(c(12, 90, 1000), nrow(d)))) {
    placed <- lapply(3:7, function(count) {
      found <- NULL
      capture.output(try(silent = TRUE, suppressWarnings(
        found <- rcspline.eval(d[[column]][1:rows], nk = count, knots.only = TRUE))))
      found
    })
    knots[[length(knots) + 1]] <- list(data = name, column = column, rows = rows, knots = placed)
  }
}

births <- dataset("MASS/birthwt")
births$ptl[1:9] <- NA
new <- data.frame(age = c(10, 24, 60), lwt = c(300, 120, 60), ptl = 0, smoke = c(0, 1, 1))
answers <- function(fit) {
  list(coef = unname(coef(fit)), std_error = unname(sqrt(diag(vcov(fit)))),
       new = unname(predict(fit, new)))
}
store(list(knots = knots, fits = list(
  `bwt ~ rcs(age, 4) + lsp(lwt, c(110, 150)) + ptl` =
    answers(ols(bwt ~ rcs(age, 4) + lsp(lwt, c(110, 150)) + ptl, births)),
  `low ~ pol(age, 2) + rcs(lwt, 3) * smoke` =
    answers(lrm(low ~ pol(age, 2) + rcs(lwt, 3) * smoke, births, eps = 1e-12))
)), "rms")
