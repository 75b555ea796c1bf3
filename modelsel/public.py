"""Which attributes of an object are for users."""


class Public:
    """Base of whatever a public function returns.

    `_internal` names the attributes that only modelsel's own modules use, besides those that its
    bases name. They are left out of `dir()`, and so of completion and the reference, and may
    change in any release. Every other attribute must be documented: a field in the class's
    "Attributes", and anything else by a docstring.
    """

    _internal = ""

    @classmethod
    def _internal_names(cls) -> set[str]:
        return {name for base in cls.__mro__ for name in vars(base).get("_internal", "").split()}

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__()} - self._internal_names())


class Step(Public):
    """A step of preparation, to be listed in a fitting function's ``prepare=``.

    It holds only its settings. What it learns belongs to the fit, whose notes say what it did.
    """

    @classmethod
    def _internal_names(cls) -> set[str]:
        fields = getattr(cls, "__dataclass_fields__", ())
        return {name for name in (*dir(cls), *fields) if not name.startswith("_")}
