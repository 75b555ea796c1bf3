# Needs the e1071 package.
source("tests/reference/common.R")

summarise <- function(name) {
  numbers <- Filter(is.numeric, dataset(name))
  columns <- lapply(numbers, function(x) {
    x <- na.omit(x)
    c(length(x), length(unique(x)), mean(x), sd(x), quantile(x, names = FALSE),
      e1071::skewness(x, type = 2), e1071::kurtosis(x, type = 2))
  })
  list(columns = columns, correlations = cor(numbers, use = "pairwise.complete.obs"),
       duplicates = sum(duplicated(dataset(name))))
}

store(sapply(c("liver", "hepatitis", "fetal_health"), summarise, simplify = FALSE), "describe")
