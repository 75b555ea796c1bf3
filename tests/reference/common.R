# Shared by the scripts that store R's answers. From the project's root, with the Python that
# runs the tests first on the PATH:  Rscript tests/reference/<topic>.R

dataset <- function(name) {
  lines <- system2("python", c("-m", "tests.support", shQuote(name)), stdout = TRUE)
  read.csv(text = lines, stringsAsFactors = TRUE, check.names = FALSE, na.strings = "",
           tryLogical = FALSE)
}

store <- function(answers, topic) {
  jsonlite::write_json(answers, file.path("tests", "reference", paste0(topic, ".json")),
                       auto_unbox = TRUE, digits = I(13), na = "null", null = "null")
}
