"""The name and the tags that a user gives a data set, a job or a rule set."""

from typing import Annotated

from pydantic import AfterValidator, Field

from core.data.options import Name
from core.model import InputModel

MAX_TAGS = 20


def _without_repeats(tags: list[str]) -> list[str]:
    return list(dict.fromkeys(tags))


Tag = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]*$")]
Tags = Annotated[list[Tag], Field(max_length=MAX_TAGS), AfterValidator(_without_repeats)]


class Naming(InputModel):
    name: Name | None = None
    """For your own use. Lists can be filtered by it."""
    tags: Tags = []
    """Tags to find the job by. The rule set or data set that it makes gets them too."""
