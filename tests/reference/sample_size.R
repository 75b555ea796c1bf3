# Riley's sample sizes. Needs pmsampsize and jsonlite.
source("tests/reference/common.R")
sized <- function(grid, call) {
  lapply(seq_len(nrow(grid)), function(at) {
    given <- as.list(grid[at, ])
    capture.output(found <- do.call(call, given))
    list(given = given, n = found$sample_size)
  })
}
size <- pmsampsize::pmsampsize
store(c(
  sized(expand.grid(parameters = c(2, 24), prevalence = c(0.03, 0.174, 0.5), r2 = c(0.02, 0.2),
                    shrinkage = c(0.8, 0.9)),
        function(r2, ...) size("b", csrsquared = r2, ...)),
  sized(expand.grid(parameters = 20, prevalence = c(0.05, 0.3), auc = c(0.7, 0.89)),
        function(auc, ...) size("b", cstatistic = auc, ...)),
  sized(expand.grid(parameters = c(3, 25, 60), mean = 1.9, sd = 0.6, r2 = c(0.05, 0.2, 0.7)),
        function(r2, mean, ...) size("c", rsquared = r2, intercept = mean, ...)),
  sized(expand.grid(parameters = c(2, 30), rate = c(0.02, 0.065, 0.3), horizon = 2, follow_up = 2.07,
                    r2 = c(0.051, 0.2)),
        function(r2, horizon, follow_up, ...) {
          size("s", csrsquared = r2, timepoint = horizon, meanfup = follow_up, ...)
        })
), "sample_size")
