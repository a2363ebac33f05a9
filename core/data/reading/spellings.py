"""Values of one column that are spelled almost alike, such as "Tea" and "tea"."""

from dataclasses import replace

import numpy as np
import polars as pl

from core.data.codes import recode
from core.data.table import Column
from core.errors import quote
from core.model import Notices


def resolve_case_variants(column: Column, fold_case: bool, notices: Notices) -> Column:
    """Warn of values that differ only in case. With `fold_case`, merge them into their commonest spelling."""
    lowercase = column.values.str.to_lowercase()
    _warn_of_similar_values(lowercase.unique(maintain_order=True), notices)
    if lowercase.n_unique() == len(lowercase):
        return column

    values = pl.DataFrame({"value": column.values, "lowercase": lowercase, "count": column.counts()})
    spellings = values.group_by("lowercase", maintain_order=True).agg("value")["value"]
    variants = spellings.filter(spellings.list.len() > 1).list.join(" / ")
    of_column = f" of column {quote(column.name)}" if column.name else ""
    if not fold_case:
        detail = f"Some values{of_column} differ only in case, and were kept apart. To merge them, give fold_case=true."
        notices.add("case_variants", detail, len(variants), variants)
        return column

    notices.add("case_folded", f"Values{of_column} that differ only in case were merged.", len(variants), variants)
    commonest_of_group = pl.col("code").get(pl.col("count").arg_max()).over("lowercase")
    commonest_codes = values.with_row_index("code").select(commonest_of_group).to_series().to_numpy()
    kept_codes, new_codes = np.unique(commonest_codes, return_inverse=True)
    return replace(column, codes=recode(column.codes, new_codes), values=column.values.gather(kept_codes))


def _warn_of_similar_values(values: pl.Series, notices: Notices) -> None:
    """Warn of pairs such as ">50k" and ">50k.", or of a value with a no-break space and one with a plain space."""
    simplified = values.str.normalize("NFKC").str.strip_chars_end(".")
    similar = pl.DataFrame({"value": values, "simplified": simplified}).filter(simplified.is_duplicated())
    groups = similar.group_by("simplified", maintain_order=True).agg(pl.col("value").str.join(" / "))["value"]
    detail = "Some values differ only in a final full stop, or in the form of letters or spaces. They were kept apart."
    notices.add("similar_values", detail, len(groups), groups)
