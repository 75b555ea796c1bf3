# Writes the file on which the RDS reader is tested.
trial <- data.frame(
  pain = factor(c("lleu", "sever", NA, "cap", "lleu"), levels = c("cap", "sever", "lleu")),
  age = c(61L, NA, 47L, 55L, 70L),
  town = c("Girona", "Mataró", NA, "Vic", "Vic"),
  smoker = c(TRUE, FALSE, NA, TRUE, TRUE),
  seen = as.Date(c("2020-04-03", NA, "1969-12-31", "2021-01-01", "2021-01-02"))
)
trial$dose <- structure(c(1.5, 2, NA, 4, 5), label = "Dose (mg)")
trial$arm <- structure(c(2, 1, 1, 2, NA), labels = c(Placebo = 1, Active = 2), label = "Trial arm",
                       class = c("haven_labelled", "vctrs_vctr", "double"))
saveRDS(trial, "tests/reference/trial.rds")
