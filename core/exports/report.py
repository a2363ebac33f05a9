"""The export `html`: a rule set's findings as one page, which needs no script and no other file."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from core.errors import cannot_export
from core.rules.findings import Finding
from core.rules.ruleset import RuleSet
from core.rules.sentences import format_expected, format_percent
from core.rules.views import as_objects

if TYPE_CHECKING:
    from jinja2 import Template

MAX_RULES_SHOWN = 5  # of a family


class Bar(NamedTuple):
    name: str
    text: str
    length: float  # from 0 to 1


class Section(NamedTuple):
    finding: Finding
    caption: str
    bars: list[Bar]  # the observed figure, and then the expected one
    rules: list[dict[str, Any]]


def write(ruleset: RuleSet) -> Iterator[bytes]:
    info = ruleset.info
    if info.findings is None:
        raise cannot_export("html", "is a report of a rule set of the kind findings", instead="xlsx")
    numbers = np.concatenate([rules.columns.get("finding", np.zeros(len(rules))) for _, rules in ruleset.scan()])
    sections = []
    for number, finding in enumerate(info.findings, start=1):
        positions = np.flatnonzero(numbers == number)[:MAX_RULES_SHOWN]
        sections.append(_section(finding, as_objects(ruleset, positions) if finding.several else []))
    has_money = any(finding.amount is not None for finding in info.findings)
    yield _template().render(info=info, sections=sections, has_money=has_money).encode()


def _section(finding: Finding, rules: list[dict[str, Any]]) -> Section:
    observed = finding.several or finding
    if finding.group_count:
        caption = f"The share with the class {finding.class_name}"
        names = ["In this group", "Expected"]
        texts = [format_percent(count / finding.group_count) for count in (observed.count, observed.expected_count)]
    else:
        caption = f"Baskets with at least {finding.several.n_items} of them" if finding.several else "Baskets with both"
        names = ["Observed", "By chance"]
        texts = [f"{observed.count:,}", format_expected(observed.expected_count)]
    longest = max(observed.count, observed.expected_count, 1)
    lengths = [observed.count / longest, observed.expected_count / longest]
    return Section(finding, caption, list(map(Bar, names, texts, lengths)), rules)


@cache
def _template() -> "Template":
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"count": "{:,}".format, "percent": format_percent}
    return environment.from_string(files("core.exports").joinpath("report.html").read_text(encoding="utf-8"))
