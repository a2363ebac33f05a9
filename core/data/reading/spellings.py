"""Values of one column that are spelled almost alike, such as "Tea" and "tea".

Where `repeats` is given, it says how many of the file's rows each row of the column stands for.
"""

from dataclasses import replace

import polars as pl

from core.data.codes import recode
from core.data.shared_values import commonest_of_each_key
from core.data.table import Column
from core.data.values import value_keys
from core.errors import quote
from core.fixes import fix
from core.kernels import Array
from core.model import Notices


def spelling_families(texts: pl.Series) -> pl.Series:
    """A key that is equal for any two texts which are merged or warned of here.

    >>> spelling_families(pl.Series(["Tea", "tea.", "501.0"])).to_list()
    ['tea', 'tea', '501']
    """
    return value_keys(_simplified(texts.str.to_lowercase()), fold_case=True)


def merge_same_values(column: Column, notices: Notices, repeats: Array | None = None) -> Column:
    """Merge the spellings of one value, such as True and TRUE or 501 and 501.0, into the commonest."""
    keys = value_keys(column.values)
    if keys.n_unique() == len(keys):
        return column
    spellings = _spellings(column, keys)
    detail = f"Values{_of_column(column)} that are one value in several spellings were merged."
    notices.add("spellings_merged", detail, len(spellings), spellings)
    return _merge(column, keys, repeats)


def resolve_case_variants(column: Column, fold_case: bool, notices: Notices, repeats: Array | None = None) -> Column:
    """Warn of values that differ only in case. With `fold_case`, merge them into their commonest spelling."""
    column = merge_same_values(column, notices, repeats)
    lowercase = column.values.str.to_lowercase()
    _warn_of_similar_values(lowercase.unique(maintain_order=True), notices)
    if lowercase.n_unique() == len(lowercase):
        return column

    variants = _spellings(column, lowercase)
    of_column = _of_column(column)
    if not fold_case:
        detail = f"Some values{of_column} differ only in case, and were kept apart. To merge them, give fold_case=true."
        merge = fix("Treat values that differ only in case as one.", fold_case=True)
        notices.add("case_variants", detail, len(variants), variants, [merge])
        return column
    notices.add("case_folded", f"Values{of_column} that differ only in case were merged.", len(variants), variants)
    return _merge(column, lowercase, repeats)


def _of_column(column: Column) -> str:
    return f" of column {quote(column.name)}" if column.name else ""


def _spellings(column: Column, keys: pl.Series) -> pl.Series:
    """For each key that several values share, those values, as in "Tea / tea"."""
    values = pl.DataFrame({"value": column.values, "key": keys})
    groups = values.group_by("key", maintain_order=True).agg("value")["value"]
    return groups.filter(groups.list.len() > 1).list.join(" / ")


def _merge(column: Column, keys: pl.Series, repeats: Array | None) -> Column:
    """Replace the values that share a key by the commonest of them."""
    kept_codes, new_codes = commonest_of_each_key(keys, pl.Series(column.counts(repeats)))
    return replace(column, codes=recode(column.codes, new_codes), values=column.values.gather(kept_codes))


def _simplified(values: pl.Series) -> pl.Series:
    is_ascii = values.str.len_bytes().equals(values.str.len_chars())  # which is in every normal form
    return (values if is_ascii else values.str.normalize("NFKC")).str.strip_chars_end(".")


def _warn_of_similar_values(values: pl.Series, notices: Notices) -> None:
    """Warn of pairs such as ">50k" and ">50k.", or of a value with a no-break space and one with a plain space."""
    simplified = _simplified(values)
    similar = pl.DataFrame({"value": values, "simplified": simplified}).filter(simplified.is_duplicated())
    groups = similar.group_by("simplified", maintain_order=True).agg(pl.col("value").str.join(" / "))["value"]
    detail = "Some values differ only in a final full stop, or in the form of letters or spaces. They were kept apart."
    notices.add("similar_values", detail, len(groups), groups)
