"""An upload that is retried across an upgrade is still known by its idempotency key."""

from service.routes.datasets import UploadQuery

# What the first release took the digest of.
RELEASED = {
    **dict.fromkeys(["layout", "label_column", "quantity_column", "weight_column", "delimiter", "sheet"]),
    **dict.fromkeys(["skip_rows", "decimal", "date_order", "name"]),
    **{"basket_column": "order", "item_column": "item", "encoding": "utf-8", "fold_case": False},
    **{"missing": [], "categorical": [], "numeric": []},
}


def test_an_option_that_was_added_counts_only_where_it_is_used():
    options = {"basket_column": ["order"], "item_column": "item", "wait": 5}
    assert UploadQuery(**options).for_digest() == RELEASED
    assert UploadQuery(**options, fill_down=True).for_digest() == RELEASED | {"fill_down": True}
