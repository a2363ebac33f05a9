"""Results as tables for a terminal or a notebook. An item's name is always shown as text, never obeyed."""

import html
import sys
from collections.abc import Sequence
from typing import Any, Literal

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from core.fixes import fix_line

Json = dict[str, Any]
Alignment = Literal["left", "right"]

UNWRAPPED_WIDTH = 1000  # In a log or a pipe, each row should stay on one line.
SHOWN_MEASURES = ("support", "confidence", "lift")
CLASSIFIER_FIGURES = ("accuracy", "baseline_accuracy", "balanced_accuracy", "roc_auc", "average_precision")
RECOMMENDER_FIGURES = ("hit_rate_at_5", "hit_rate_at_10", "mean_reciprocal_rank", "coverage")
SHOWN_AT_THRESHOLD = ("flagged_share", "precision", "recall", "cost_per_row")
SHOWN_CHANGES = 5
EDIT_VERBS = {"dropped": "Dropped", "changed": "Changed", "added": "Added"}
HEADING_BY_BASIS = {
    "training_rows": "On the training rows",
    "cross_validation": "Cross-validated",
    "forward_chaining": "Validated on later rows",
    "later_baskets": "Tested on later baskets",
}
SHOWN_IF_PRESENT = (
    "expected_count",
    "median_gap_days",
    "amount",
    "opportunity",
    "adjusted_p_value",
    "weight",
    "weights",
)


def printable(text: str) -> str:
    r"""The text with its control characters escaped, so that it cannot send commands to a terminal.

    >>> print(printable("tea\x1b[2J"))
    tea\x1b[2J
    """
    return "".join(map(_printable_character, text))


def _printable_character(character: str) -> str:
    if character.isprintable():
        return character
    return character.encode("unicode_escape").decode("ascii")


def cell_text(value: Any) -> str:
    """A value as a table shows it. A float gets three significant digits, or no decimals if it is large.

    >>> cell_text({"lift": 2.34567, "items": ["tea", "jam"], "amount": 1234.5678})
    'lift: 2.35, items: tea, jam, amount: 1,235'
    """
    if value is None:
        return ""
    if isinstance(value, dict):
        return ", ".join(f"{name}: {cell_text(entry)}" for name, entry in value.items())
    if isinstance(value, list):
        return ", ".join(map(cell_text, value))
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return str(value)


def rule_row(rule: Json) -> Json:
    """The row that a table shows for a rule, which is given as the API's JSON."""
    row = {"rank": rule["rank"]} if "weights" in rule else {}  # A scorecard's rules are edited by their ranks.
    row |= {
        "if": _side_text(rule, "antecedent"),
        "then": _side_text(rule, "consequent"),
        "count": rule["count"],
    }
    for name in SHOWN_MEASURES:
        row[name] = rule["measures"][name]
    for name in SHOWN_IF_PRESENT:
        if name in rule:
            row[name] = rule[name]
    return row


def output_row(row: Json) -> Json:
    """The row that a table shows for a row of a job's output. Of a prediction's reasons, only the first fits.

    >>> output_row({"label": "yes", "reasons": [{"text": "calls is over 3.", "points": 1.5}, {"text": "..."}]})
    {'label': 'yes', 'main_reason': '+1.50 calls is over 3.'}
    """
    if "fire_rate_changed" in row:
        return _evaluated_rule_row(row)
    if "reasons" not in row:
        return row
    shown = {name: value for name, value in row.items() if name != "reasons"}
    shown["main_reason"] = _reason_text(row["reasons"][0]) if row["reasons"] else None
    return shown


def _evaluated_rule_row(row: Json) -> Json:
    """A row of `evaluate` has twenty measures, which are nested in the API and have dotted names in a flat table."""
    shown = {"if": _side_text(row, "antecedent"), "then": _side_text(row, "consequent")}
    for measure in ("count", "confidence"):
        for data in ("old", "new"):
            shown[f"{data} {measure}"] = row[data][measure] if data in row else row[f"{data}.{measure}"]
    return shown | {"changed": bool(row["fire_rate_changed"] or row["hit_rate_changed"])}


def _reason_text(reason: Json) -> str:
    if reason["points"] is None:
        return reason["text"]
    return f"{reason['points']:+.2f} {reason['text']}"


def _side_text(rule: Json, side: str) -> str:
    """The antecedent or the consequent, by its items' labels if they have any."""
    items = rule.get(f"{side}_labels") or rule[side]
    text = ", ".join(items)
    if rule.get(f"{side}_negated"):
        return f"not {text}"
    return text


def warning_text(warning: Json) -> str:
    """A warning of a data set or a job, as one printable line with no prefix.

    >>> warning_text({"detail": "Some lines are returns.", "count": 1200, "examples": ["C1", "C2"]})
    'Some lines are returns. (1,200: C1, C2)'
    """
    text = warning["detail"]
    if warning["examples"]:
        examples = ", ".join(warning["examples"])
        text += f" ({warning['count']:,}: {examples})"
    return printable(text)


def warning_lines(warning: Json) -> list[str]:
    """A warning for a Python caller: its text, and then each fix with the keywords to add."""
    return [warning_text(warning), *(printable(fix_line(fix)) for fix in warning.get("fixes", ()))]


def evaluation_text(evaluation: Json) -> str:
    """An evaluation's main figures on one line, each with its 95% interval if it has one.

    >>> evaluation_text({"accuracy": 0.9, "roc_auc": 0.8, "intervals": {"roc_auc": {"low": 0.75, "high": 0.84}}})
    'accuracy: 0.9, roc_auc: 0.8 (0.75 to 0.84)'
    """
    intervals = evaluation.get("intervals", {})
    figures = {}
    for name in CLASSIFIER_FIGURES + RECOMMENDER_FIGURES:
        if evaluation.get(name) is None:
            continue
        figures[name] = cell_text(evaluation[name])
        if name in intervals:
            figures[name] += f" ({cell_text(intervals[name]['low'])} to {cell_text(intervals[name]['high'])})"
    return cell_text(figures)


def evaluation_lines(evaluation: Json) -> list[str]:
    """An evaluation's main figures, the rows that they come from, and the threshold if one was chosen."""
    heading = HEADING_BY_BASIS.get(evaluation.get("basis") or "", "Evaluation")
    lines = [f"{heading}: {evaluation_text(evaluation)}"]
    if "best_sellers" in evaluation:
        lines.append(f"Best sellers would give: {evaluation_text(evaluation['best_sellers'])}")
    if evaluation.get("basis_detail"):
        lines.append(evaluation["basis_detail"])
    threshold = evaluation.get("threshold")
    if threshold:
        figures = {name: threshold[name] for name in SHOWN_AT_THRESHOLD if threshold.get(name) is not None}
        lines.append(f"Threshold: {cell_text(threshold['value'])} ({cell_text(figures)}). {threshold['detail']}")
    elif evaluation.get("positive_class") in evaluation.get("per_class", ()):
        lines.append(f"Flagged as {evaluation['positive_class']}: {cell_text(_figures_of_flags(evaluation))}")
    return lines


def _figures_of_flags(evaluation: Json) -> Json:
    positive_class = evaluation["positive_class"]
    position = evaluation["classes"].index(positive_class)
    n_flagged = sum(row[position] for row in evaluation["confusion_matrix"])
    figures = evaluation["per_class"][positive_class] | {"flagged_share": n_flagged / evaluation["n_rows"]}
    return {name: figures[name] for name in SHOWN_AT_THRESHOLD if figures.get(name) is not None}


def refit_lines(result: Json) -> list[str]:
    """What a `refit` job changed, and the two figures that can fairly be compared."""
    if "changes" not in result:
        return []
    lines = []
    for change in result["changes"]:
        if change["edit"] in EDIT_VERBS:
            rule = change["after"] or change["before"]
            conditions = ", ".join(rule["antecedent"])
            lines.append(f"{EDIT_VERBS[change['edit']]} rule {rule['rank']}: {conditions} => {rule['consequent']}")
    before, after = (cell_text(result[name]["roc_auc"]) for name in ("before", "after"))
    return [*lines, f"On the same rows, roc_auc was {before} before and is {after} after."]


def sentence_lines(result: Json) -> list[str]:
    """The numbered sentences of a job that answers in words. They take the place of its table of rules."""
    entries = result.get("findings") or result.get("differences") or ()
    return [f"{number}. {entry['sentence']}" for number, entry in enumerate(entries, start=1)]


def monitoring_lines(result: Json) -> list[str]:
    """What an `evaluate` job found: its comparison, and the clearest drift of each kind."""
    if "drift" not in result:  # `refit` and `describe_clusters` have a `comparison` too, of another form
        return []
    lines = []
    if result.get("comparison"):
        lines.append(result["comparison"]["description"])
    drift = result.get("drift") or {}
    for name in ("columns", "items", "rules"):
        lines += [entry["description"] for entry in drift.get(name, [])[:SHOWN_CHANGES]]
    return lines


def text_table(rows: Sequence[Json], caption: str, *, styled: bool = False) -> str:
    """The rows as a table that fits the terminal, with the caption below it and no final newline.

    Every row has the keys of the first, which are the columns. `styled` makes the header bold on a terminal.
    """
    if not rows:
        return printable(caption)

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, alignment in _alignments(rows).items():
        # Rich reads a plain string as markup, and a Text as it is.
        table.add_column(Text(printable(name)), justify=alignment, overflow="fold")
    for row in rows:
        cells = [Text(printable(cell_text(value))) for value in row.values()]
        table.add_row(*cells)

    is_terminal = sys.stdout is not None and sys.stdout.isatty()
    console = Console(
        width=None if is_terminal else UNWRAPPED_WIDTH,
        color_system="auto" if styled else None,
        force_jupyter=False,
    )
    with console.capture() as captured:
        console.print(table)
    return captured.get() + printable(caption)


def html_table(rows: Sequence[Json], caption: str) -> str:
    """The same table as `text_table`, as HTML for a notebook."""
    caption_html = f"<p>{_html_text(caption)}</p>"
    if not rows:
        return _without_mathjax(caption_html)

    alignments = _alignments(rows)
    header = [_html_cell("th", name, alignment) for name, alignment in alignments.items()]
    lines = ["<table>", f"<thead><tr>{''.join(header)}</tr></thead>", "<tbody>"]
    for row in rows:
        cells = [_html_cell("td", row.get(name), alignment) for name, alignment in alignments.items()]
        lines.append(f"<tr>{''.join(cells)}</tr>")
    lines += ["</tbody>", "</table>", caption_html]
    return _without_mathjax("\n".join(lines))


def _alignments(rows: Sequence[Json]) -> dict[str, Alignment]:
    """Each column's name and alignment. Numbers are aligned to the right."""
    return {name: "right" if isinstance(value, int | float) else "left" for name, value in rows[0].items()}


def _html_cell(tag: str, value: Any, alignment: Alignment) -> str:
    return f'<{tag} style="text-align: {alignment}">{_html_text(cell_text(value))}</{tag}>'


def _html_text(text: str) -> str:
    return html.escape(printable(text))


def _without_mathjax(markup: str) -> str:
    """A notebook would otherwise typeset what lies between two dollar signs, as in "$5 to $10", as a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{markup}\n</div>'
