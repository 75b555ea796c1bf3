# R's deviance for 100 published formulas. Needs MASS and nnet.
#
# 85 come from the examples in the help pages of stats, datasets, splines, MASS, car, boot, sandwich
# and emmeans, and from the scripts of Venables and Ripley's Modern Applied Statistics with S
# ("MASS", by chapter). Of the 110 fits there that need one data set alone and have one deviance,
# they are those with the most kinds of function and operator. The other 15 are from the labs of
# James and others' An Introduction to Statistical Learning ("ISL").
source("tests/reference/common.R")
library(splines)

cases <- read.table(sep = "|", quote = "", strip.white = TRUE,
                    col.names = c("source", "data", "family", "formula"), text = "
?add1 | datasets/swiss | gaussian | Fertility ~ .
?alias | datasets/npk | gaussian | yield ~ block + N * P * K
?anova.lm | datasets/LifeCycleSavings | gaussian | sr ~ .
?aov | datasets/npk | gaussian | yield ~ block + N * P + K
?confint | datasets/mtcars | gaussian | 100/mpg ~ disp + hp + wt + am
?expand.model.frame | datasets/trees | gaussian | log(Volume) ~ log(Girth) + log(Height)
?glm | MASS/anorexia | gaussian | Postwt ~ Prewt + Treat + offset(Prewt)
?influence.measures | datasets/LifeCycleSavings | gaussian | sr ~ pop15 + pop75 + dpi + ddpi
?logLik | datasets/attitude | gaussian | rating ~ .
?logLik | nlme/Orthodont | gaussian | distance ~ Sex * age
?makepredictcall | datasets/women | gaussian | weight ~ poly(height, 2)
?relevel | datasets/warpbreaks | gaussian | breaks ~ wool + tension
?se.contrast | datasets/npk | gaussian | yield ~ block + N + K
?C | datasets/warpbreaks | gaussian | breaks ~ wool + C(tension, base = 2)
?C | datasets/esoph | binomial | cbind(ncases, ncontrols) ~ agegp + C(tobgp, , 1) + C(alcgp, , 1)
?cars | datasets/cars | gaussian | log(dist) ~ log(speed)
?esoph | datasets/esoph | binomial | cbind(ncases, ncontrols) ~ agegp + tobgp * alcgp
?esoph | datasets/esoph | binomial | cbind(ncases, ncontrols) ~ agegp + unclass(tobgp) + unclass(alcgp)
?freeny | datasets/freeny | gaussian | y ~ .
?infert | datasets/infert | binomial | case ~ spontaneous + induced
?infert | datasets/infert | binomial | case ~ age + parity + education + spontaneous + induced
?InsectSprays | datasets/InsectSprays | gaussian | sqrt(count) ~ spray
?longley | datasets/longley | gaussian | Employed ~ .
?morley | MASS/michelson | gaussian | Speed ~ Run + Expt
?trees | datasets/trees | gaussian | log(Volume) ~ log(Girth)
?warpbreaks | datasets/warpbreaks | gaussian | breaks ~ wool * tension
?splines::bs | datasets/women | gaussian | weight ~ bs(height, df = 5)
?splines::ns | datasets/women | gaussian | weight ~ ns(height, df = 5)
?MASS::Insurance | MASS/Insurance | poisson | Claims ~ District + Group + Age + offset(log(Holders))
?MASS::addterm | MASS/quine | gaussian | log(Days + 2.5) ~ .^4
?MASS::addterm | MASS/quine | gaussian | log(Days + 2.5) ~ 1
?MASS::addterm | MASS/housing | poisson | Freq ~ Infl * Type * Cont + Sat
?MASS::anova.negbin | MASS/quine | negative_binomial | Days ~ Eth * Age * Lrn * Sex
?MASS::bacteria | MASS/bacteria | binomial | y ~ trt * week
?MASS::bacteria | MASS/bacteria | binomial | y ~ trt + week
?MASS::bacteria | MASS/bacteria | binomial | y ~ trt + I(week > 2)
?MASS::cement | MASS/cement | gaussian | y ~ x1 + x2 + x3 + x4
?MASS::eagles | MASS/eagles | binomial | cbind(y, n - y) ~ P * A + V
?MASS::epil | MASS/epil | poisson | y ~ lbase * trt + lage + V4
?MASS::gamma.shape.glm | MASS/quine | gamma log | Days + 0.1 ~ Age * Eth * Sex * Lrn
?MASS::glm.convert | MASS/quine | negative_binomial | Days ~ Sex/(Age + Eth * Lrn)
?MASS::housing | MASS/housing | multinomial | Sat ~ Infl + Type + Cont
?MASS::housing | MASS/housing | multinomial | Sat ~ Infl * Type * Cont
?MASS::immer | MASS/immer | gaussian | (Y1 + Y2)/2 ~ Var + Loc
?MASS::loglm | MASS/quine | poisson | Days ~ .^2
?MASS::menarche | MASS/menarche | binomial probit | cbind(Menarche, Total - Menarche) ~ Age
?MASS::negative.binomial | MASS/quine | negative_binomial | Days ~ .^4
?MASS::rnegbin | MASS/quine | negative_binomial | Days ~ .
?MASS::whiteside | MASS/whiteside | gaussian | Gas ~ Insul/Temp - 1
?MASS::whiteside | MASS/whiteside | gaussian | Gas ~ Insul/(Temp + I(Temp^2)) - 1
?MASS::whiteside | MASS/whiteside | gaussian | Gas ~ Insul + Temp
?MASS::whiteside | MASS/whiteside | gaussian | Gas ~ Insul * Temp
?car::Anova | carData/Moore | gaussian | conformity ~ fcategory * partner.status
?car::Ellipses | carData/Duncan | gaussian | prestige ~ income + education
?car::Ellipses | carData/Duncan | gaussian | prestige ~ income + education + type
?car::Predict | carData/Ornstein | gaussian | interlocks ~ log(assets)
?car::S | carData/Prestige | gaussian | prestige ~ education + income + type
?car::S | carData/Mroz | binomial | lfp ~ .
?car::avPlots | carData/Womenlf | binomial | partic != 'not.work' ~ hincome + children
?car::avPlots | carData/Bfox | gaussian | partic ~ tfr + menwage + womwage + debt + parttime
?car::boxCoxVariable | carData/Ornstein | gaussian | interlocks + 1 ~ assets
?car::ceresPlots | carData/Prestige | gaussian | prestige ~ income + education + type
?car::crPlots | carData/Prestige | gaussian | prestige ~ income + education
?car::crPlots | carData/Prestige | gaussian | prestige ~ log2(income) + education + poly(women, 2)
?car::crPlots | carData/Prestige | gaussian | prestige ~ income * education + women
?car::deltaMethod | carData/Transact | gaussian | time ~ t1 + t2
?car::deltaMethod | carData/Mroz | binomial | lfp ~ k5 + age
?car::durbinWatsonTest | carData/Hartnagel | gaussian | fconvict ~ tfr + partic + degrees + mconvict
?car::hccm | carData/Ornstein | gaussian | interlocks ~ assets + nation
?car::invResPlot | carData/Highway1 | gaussian | rate ~ log(len) + log(adt) + slim + shld + log(sigs1)
?car::leveragePlots | carData/Duncan | gaussian | prestige ~ (income + education) * type
?car::linearHypothesis | carData/Duncan | gaussian | prestige ~ type * (income + education)
?car::linearHypothesis | carData/Womenlf | multinomial | partic ~ hincome + children
?car::ncvTest | carData/Ornstein | gaussian | interlocks ~ assets + sector + nation
?car::residualPlots | carData/Prestige | gaussian | prestige ~ income + type
?car::spreadLevelPlot | carData/Ornstein | gaussian | interlocks + 1 ~ assets + sector + nation
?car::symbox | carData/SLID | gaussian | wages ~ education + poly(age, 2) + sex
?boot::glm.diag.plots | MASS/leuk | gamma log | time ~ ag - 1 + log10(wbc)
?emmeans::emtrends | datasets/mtcars | gaussian | mpg ~ poly(disp, degree = 2) * (factor(cyl) + factor(am))
?emmeans::manip-factors | datasets/mtcars | gaussian | mpg ~ factor(vs) + factor(cyl) * factor(gear)
?emmeans::ref_grid | datasets/mtcars | gaussian | mpg ~ disp + wt + vs * am
?emmeans::ref_grid | datasets/mtcars | gaussian | sqrt(disp) ~ vs * wt
MASS 6 | MASS/wtloss | gaussian | Weight ~ Days + I(Days^2)
MASS 8 | MASS/stormer | gaussian | Wt * Time ~ Viscosity + Time - 1
MASS 8 | datasets/rock | gaussian | log(perm) ~ area + peri + shape
ISL 3 | MASS/Boston | gaussian | medv~.-age
ISL 3 | MASS/Boston | gaussian | medv~lstat*age
ISL 3 | MASS/Boston | gaussian | medv~lstat+I(lstat^2)
ISL 3 | MASS/Boston | gaussian | medv~poly(lstat,5)
ISL 3 | MASS/Boston | gaussian | medv~log(rm)
ISL 3 | ISLR/Carseats | gaussian | Sales~.+Income:Advertising+Price:Age
ISL 7 | ISLR/Wage | gaussian | wage~poly(age,4)
ISL 7 | ISLR/Wage | gaussian | wage~poly(age,4,raw=T)
ISL 7 | ISLR/Wage | gaussian | wage~age+I(age^2)+I(age^3)+I(age^4)
ISL 7 | ISLR/Wage | gaussian | wage~cbind(age,age^2,age^3,age^4)
ISL 7 | ISLR/Wage | binomial | I(wage>250)~poly(age,4)
ISL 7 | ISLR/Wage | gaussian | wage~cut(age,4)
ISL 7 | ISLR/Wage | gaussian | wage~bs(age,knots=c(25,40,60))
ISL 7 | ISLR/Wage | gaussian | wage~ns(age,df=4)
ISL 7 | ISLR/Wage | gaussian | wage~ns(year,4)+ns(age,5)+education
")

sets <- sapply(unique(cases$data), dataset, simplify = FALSE)
tight <- glm.control(1e-13, 200)
families <- list(gaussian = gaussian(), binomial = binomial(), poisson = poisson(),
                 `binomial probit` = binomial("probit"), `gamma log` = Gamma("log"))

cases$deviance <- mapply(function(name, family, text) {
  d <- sets[[name]]
  formula <- as.formula(text)
  counts <- d$Freq
  deviance(switch(family,
    negative_binomial = MASS::glm.nb(formula, d, control = tight),
    multinomial = nnet::multinom(formula, d, counts, reltol = 1e-14, maxit = 1000, trace = FALSE),
    glm(formula, families[[family]], d, control = tight)))
}, cases$data, cases$family, cases$formula, USE.NAMES = FALSE)
store(cases, "textbooks")
