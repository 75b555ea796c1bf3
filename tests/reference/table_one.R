source("tests/reference/common.R")

pairs_mean <- function(groups, distance) {
  mean(combn(length(groups), 2, function(at) distance(groups[[at[1]]], groups[[at[2]]])))
}

numeric_answers <- function(x, g) {
  groups <- split(x[!is.na(x)], g[!is.na(x)])
  two <- length(groups) == 2
  list(
    mean = unname(sapply(groups, mean)), sd = unname(sapply(groups, sd)),
    q1 = unname(sapply(groups, quantile, 0.25)), median = unname(sapply(groups, median)),
    q3 = unname(sapply(groups, quantile, 0.75)),
    p_mean = (if (two) t.test(x ~ g) else oneway.test(x ~ g))$p.value,
    p_median = suppressWarnings(if (two) wilcox.test(x ~ g) else kruskal.test(x ~ g))$p.value,
    smd = pairs_mean(groups, function(a, b) abs(mean(a) - mean(b)) / sqrt((var(a) + var(b)) / 2))
  )
}

count_answers <- function(x, g) {
  counts <- table(x, g)
  chi <- suppressWarnings(chisq.test(counts))
  fisher <- any(chi$expected < 5)
  shares <- lapply(seq_len(ncol(counts)), function(j) prop.table(counts[, j])[-1])
  spread <- function(p) diag(p, length(p)) - outer(p, p)
  list(
    count = as.vector(t(counts)), fisher = fisher,
    p = if (fisher) fisher.test(counts, workspace = 2e7)$p.value else chi$p.value,
    smd = pairs_mean(shares, function(a, b) {
      sqrt(drop((a - b) %*% MASS::ginv((spread(a) + spread(b)) / 2) %*% (a - b)))
    })
  )
}

study <- function(name, by, numbers, counts) {
  data <- dataset(name)
  g <- factor(data[[by]])
  list(data = name, by = by, numbers = lapply(data[numbers], numeric_answers, g),
       counts = lapply(data[counts], count_answers, g))
}

fisher <- function(cells, rows) {
  counts <- matrix(cells, rows)
  list(counts = counts, p = fisher.test(counts, workspace = 2e8)$p.value)
}

store(list(
  studies = list(
    study("liver", "disease", c("Age", "Total_Bilirubin", "Albumin_and_Globulin_Ratio"), "Gender"),
    study("MASS/birthwt", "low", c("age", "lwt"), c("race", "smoke", "ptl", "ht", "ftv")),
    study("MASS/birthwt", "race", c("age", "bwt"), c("smoke", "ptl", "ui")),
    study("datasets/mtcars", "am", c("mpg", "wt"), c("cyl", "carb")),
    study("MASS/crabs", "sex", "FL", "sp"),
    study("MASS/UScrime", "So", c("Prob", "GDP", "y"), character())
  ),
  fisher = list(
    fisher(c(3, 1, 1, 3), 2), fisher(c(1, 10, 25, 60, 70, 90, 4, 20, 35, 40, 80, 110), 6),
    fisher(c(2, 5000, 9, 4000), 2),
    fisher(c(1, 2, 1, 0, 3, 3, 6, 1, 10, 10, 14, 9, 6, 7, 12, 11), 4),
    fisher(c(8, 3, 2, 5, 1, 0, 4, 6, 2, 1, 2, 7, 5, 1, 3, 4, 0, 2, 6, 3), 10)
  ),
  large = fisher(c(30, 25, 40, 2, 35, 30, 28, 5, 20, 38, 33, 1), 4)
), "table_one")
