"""What was fitted and how, as data."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Method:
    """Phrases for others to build their sentences from. One that does not apply is empty."""

    name: str  # in a title: "Logistic regression"
    model: str  # in prose: "Poisson regression with the log link"
    estimator: str = ""  # of the coefficients: "maximum likelihood"
    intervals: str = ""  # their source: "Wald's method"
    search: str = ""  # "forward selection by AIC"
    penalty: float | None = None
    charts: dict[str, str] = field(default_factory=dict)  # captions, by kind of plot
    memorises: bool = False  # whether it can learn its training rows by heart

    @property
    def selects(self) -> bool:
        return bool(self.search) or self.penalty is not None
