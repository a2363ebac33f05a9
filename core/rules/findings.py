"""A finding: one thing that the data shows, in figures and in a sentence."""

from core.model import OutputModel


class Together(OutputModel):
    """The baskets that hold at least `n_items` of some products."""

    n_items: int
    """How many of the products a basket must hold."""
    count: int
    """The number of such baskets."""
    expected_count: float
    """The number that chance would give."""


class Finding(OutputModel):
    """Products that sell together or, with a target, a group in which a class stands out."""

    sentence: str
    """The finding in words."""
    items: list[str]
    """The products, commonest first, or the group's conditions."""
    labels: list[str]
    """The items' descriptions, or their names where they have none."""
    count: int
    """The baskets that hold all the products, or the rows of the group that have the class."""
    expected_count: float
    """What chance would make of `count`, in baskets of the same sizes."""
    several: Together | None = None
    """Of a family of three or more, which few baskets may hold whole: the count that is furthest above chance."""
    related: list[str] = []
    """The products of other families that were left out, because they go closely with this one."""
    amount: float | None = None
    """With money: what was paid for the products, in the baskets of `several`, or else in those of `count`."""
    class_name: str | None = None
    """With a target: the class that stands out in the group."""
    group_count: int | None = None
    """With a target: all the rows of the group."""
