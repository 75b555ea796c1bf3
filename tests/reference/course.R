# The simulated data and the split of Eudald Correig i Fraga's "Curs d'introducció a R".
source("tests/reference/common.R")

set.seed(1)
x <- seq(1, 101, length = 100)
curved <- list(x = x, y = log(x) + rnorm(100))
set.seed(11)
x <- seq(1, 21, length = 20)
straight <- list(x = x, y = x + runif(20, -5, 5), z = x + runif(20, -5, 5))
suppressWarnings(RNGkind(sample.kind = "Rounding"))
set.seed(1)
test_rows <- sample(579, 116) - 1
folds <- sample(rep(1:10, length = 463))

store(list(curved = curved, straight = straight, test_rows = test_rows, folds = folds), "course")
