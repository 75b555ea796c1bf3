source("tests/reference/common.R")

liver <- dataset("liver")
liver$disease <- liver$disease == "yes"
complete <- na.omit(liver)
exact <- glm.control(epsilon = 1e-14, maxit = 100)
logistic <- function(data) unname(coef(glm(disease ~ ., binomial, data, control = exact)))

filled <- liver
ratio <- filled$Albumin_and_Globulin_Ratio
filled$Albumin_and_Globulin_Ratio[is.na(ratio)] <- median(ratio, na.rm = TRUE)

scaled <- complete
numeric <- sapply(scaled, is.numeric)
scaled[numeric] <- scale(scaled[numeric])

components <- prcomp(model.matrix(disease ~ ., complete)[, -1], scale. = TRUE)$x[, 1:3]

prevalence <- mean(complete$disease)
w <- ifelse(complete$disease, 1 / prevalence, 1 / (1 - prevalence))
weighted <- unname(coef(glm(disease ~ ., quasibinomial, complete, weights = w, control = exact)))
weighted[1] <- weighted[1] + qlogis(prevalence)

heart <- na.omit(dataset("heart"))
heart$AHD <- heart$AHD == "Yes"
tests <- add1(glm(AHD ~ 1, binomial, heart), reformulate(setdiff(names(heart), "AHD")), test = "Rao")

store(list(
  imputed = logistic(filled),
  scaled = logistic(scaled),
  pca = logistic(data.frame(disease = complete$disease, components)),
  weighted = weighted,
  ranking = rownames(tests)[-1][order(tests[-1, "Pr(>Chi)"])]
), "prep")
