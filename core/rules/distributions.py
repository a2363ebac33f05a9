"""How a classifier's training rows were spread over each column's values, so that drift can be measured later."""

from core.model import OutputModel


class ColumnDistribution(OutputModel):
    column: str
