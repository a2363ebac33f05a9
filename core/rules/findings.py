"""A finding: one thing that the data shows, in figures and in a sentence."""

from core.model import OutputModel


class Together(OutputModel):
    count: int
    expected_count: float


class Finding(OutputModel):
    """Products that sell together or, with a target, a group in which a class stands out."""

    sentence: str
    items: list[str]
    """The products, commonest first, or the group's conditions."""
    labels: list[str]
    count: int
    """The baskets that hold all the products, or the rows of the group that have the class."""
    expected_count: float
    """What chance would make of `count`, in baskets of the same sizes."""
    two_or_more: Together | None = None
    """Of a family of three or more products: the baskets that hold at least two of them."""
    amount: float | None = None
    """With money: what was paid for the products, in the baskets that hold at least two of them or are in the group."""
    class_name: str | None = None
    group_count: int | None = None
    """With a target: all the rows of the group."""
