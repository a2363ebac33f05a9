"""Made-up baskets in the shapes that shops and other tools export, and a user who follows the fixes."""

import csv
import io
import random
from collections import Counter
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from core.data.options import ReadLimits, ReadOptions
from core.data.reading import read_file, read_in_memory
from core.errors import RulemineError

PRODUCTS = "ale bun cod dip egg fig gin ham ice jam kale lime mint nut oat pie rye soy tea yam"
WORDS = PRODUCTS.split()
KINDS = ["red", "big", "dry", "hot", "raw", "old"]


def make_baskets(n_baskets, seed):
    """Baskets of one to five items, of which some are much commoner than others."""
    rng = random.Random(seed)
    if n_baskets < 20:
        products = rng.sample(WORDS, 5)
        sizes = [2, 3, 1, 3, 2, 1, 4, 2][:n_baskets]
        rng.shuffle(sizes)
        return [rng.sample(products, size) for size in sizes]
    products = WORDS + [f"{kind} {word}" for kind in KINDS for word in WORDS]
    rng.shuffle(products)
    weights = [1 / rank for rank in range(1, len(products) + 1)]
    return [list(dict.fromkeys(rng.choices(products, weights, k=rng.randint(1, 5)))) for _ in range(n_baskets)]


def as_text(rows, delimiter=",", line_end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=line_end).writerows(rows)
    return text.getvalue()


def numbered(baskets):
    return enumerate(baskets, 7001)


def products_of(baskets):
    return sorted({item for basket in baskets for item in basket})


def padded(basket, width, mark=""):
    return basket + [mark] * (width - len(basket))


def plain_lines(baskets):
    return [["order", "item"], *([order, item] for order, basket in numbered(baskets) for item in basket)]


def lines_with_unknown_names(baskets):
    return [["tuote", "kuitti"], *([item, f"K-{order}"] for order, item in plain_lines(baskets)[1:])]


def lines_without_header(baskets):
    return plain_lines(baskets)[1:]


def shuffled_lines(baskets):
    lines = plain_lines(baskets)[1:]
    random.Random(0).shuffle(lines)
    return [["BESTELLNR", "ARTIKEL"], *lines]


def shop_lines(baskets, names=("Country", "Qty", "Customer ID", "Product Name", "Order Date", "Order ID", "Price")):
    rng = random.Random(1)
    price_of = {product: rng.randint(100, 900) / 100 for product in products_of(baskets)}
    rows = [names]
    for order, basket in numbered(baskets):
        customer = 500 + rng.randrange(len(baskets) // 2)
        country = ["FR", "DE", "IT"][customer % 3]
        day = f"2024-03-{1 + 27 * (order - 7001) // len(baskets):02}"
        rows += [[country, rng.choice([1, 1, 1, 2, 6]), customer, item, day, order, price_of[item]] for item in basket]
    return rows


def shop_lines_with_unknown_names(baskets):
    return shop_lines(baskets, ["maa", "kpl", "asiakas", "tuote", "pvm", "kuitti", "hinta"])


def member_and_day(baskets):
    n_members = len(baskets) // 3
    rows = [["Member_number", "Date", "itemDescription"]]
    for number, basket in enumerate(baskets):
        rows += [[1000 + number % n_members, f"2024-05-{20 + number // n_members}", item] for item in basket]
    return rows


def shuffled_member_and_day(baskets):
    lines = member_and_day(baskets)[1:]
    random.Random(0).shuffle(lines)
    return [["jasen", "pvm", "tuote"], *lines]


def receipts_numbered_in_each_shop(baskets):
    rows = [["shop", "receipt", "product"]]
    per_shop = len(baskets) // 2
    for number, basket in enumerate(baskets):
        rows += [[["North", "South"][number // per_shop], 1 + number % per_shop, item] for item in basket]
    return rows


def shop_till_and_day(baskets):
    rows = [["shop", "till", "day", "item"]]
    for number, basket in enumerate(baskets):
        day = date(2024, 1, 1) + timedelta(days=number // 6)
        rows += [[1 + number % 2, 1 + number // 2 % 3, day, item] for item in basket]
    return rows


def id_on_first_line(baskets):
    lines = [[order if item == basket[0] else "", item] for order, basket in numbered(baskets) for item in basket]
    return [["Beleg", "Ware"], *lines]


def fields_on_first_line(baskets):
    rows = [["Name", "Status", "Lineitem quantity", "Lineitem name"]]
    for order, basket in numbered(baskets):
        rows += [[f"#{order}", "paid" if item == basket[0] else "", 1, item] for item in basket]
    return rows


def lists_between_pipes(baskets):
    rows = ([" | ".join(basket), "NS"[order % 2], order] for order, basket in numbered(baskets))
    return [["bought", "zone", "ref"], *rows]


def lists_between_commas(baskets):
    return [["kuitti", "tuotteet"], *([order, ", ".join(sorted(basket))] for order, basket in numbered(baskets))]


def printed_lists(baskets):
    return [["id", "cart"], *([order, str(basket)] for order, basket in numbered(baskets))]


def counted_lists(baskets):
    counts = Counter(",".join(sorted(basket)) for basket in baskets)
    return [["freq", "basket"], *([count, items] for items, count in counts.items())]


def id_then_padded_items(baskets):
    width = max(map(len, baskets))
    header = ["Bill", *(f"Product {place}" for place in range(1, width + 1))]
    return [header, *([f"B{order}", *padded(basket, width)] for order, basket in numbered(baskets))]


def numbered_columns_among_others(baskets):
    width = max(map(len, baskets))
    header = ["", "kauppa", *(f"tuote_{place}" for place in range(width)), "yht"]
    rows = ([order, "NS"[order % 2], *padded(basket, width), 2.5 * len(basket)] for order, basket in numbered(baskets))
    return [header, *rows]


def id_then_items(baskets):
    return [[order, *basket] for order, basket in numbered(baskets)]


def id_and_count_then_items(baskets):
    return [[f"T{order}", len(basket), *basket] for order, basket in numbered(baskets)]


def row_names_then_items(baskets):
    return [["", "items"], *([number, *basket] for number, basket in enumerate(baskets, 1))]


def padded_with_marks(baskets):
    width = max(map(len, baskets))
    return [[f"V{place}" for place in range(1, width + 1)], *(padded(basket, width, "NA") for basket in baskets)]


def flags(baskets, present, absent):
    products = products_of(baskets)
    return [products, *([present if product in basket else absent for product in products] for basket in baskets)]


def booleans_with_index(baskets):
    header, *rows = flags(baskets, True, False)
    return [["", *header], *([number, *row] for number, row in enumerate(rows))]


def zeros_and_ones_with_id_and_total(baskets):
    header, *rows = flags(baskets, 1, 0)
    return [["kuitti", *header, "yht"], *([order, *row, sum(row)] for order, row in numbered(rows))]


def weka_flags(baskets):
    return flags(baskets, "t", "?")


SHAPES = [
    plain_lines,
    lines_with_unknown_names,
    lines_without_header,
    shuffled_lines,
    shop_lines,
    shop_lines_with_unknown_names,
    member_and_day,
    shuffled_member_and_day,
    receipts_numbered_in_each_shop,
    id_on_first_line,
    fields_on_first_line,
    lists_between_pipes,
    lists_between_commas,
    printed_lists,
    counted_lists,
    id_then_padded_items,
    numbered_columns_among_others,
    id_then_items,
    id_and_count_then_items,
    row_names_then_items,
    padded_with_marks,
    booleans_with_index,
    zeros_and_ones_with_id_and_total,
    weka_flags,
]


def upload(data, options):
    """The data set, or None if it is refused, and the fixes that are offered, in their order."""
    try:
        if isinstance(data, str):
            with TemporaryDirectory() as folder:
                path = Path(folder, "file")
                path.write_bytes(data.encode())
                return upload(path, options)
        read = read_file if isinstance(data, Path) else read_in_memory
        dataset, warnings = read(data, ReadOptions(**options), ReadLimits())
    except RulemineError as error:
        return None, error.fixes
    return dataset, [fix for warning in warnings for fix in warning.fixes]


def follow_fixes(data, **options):
    """Follow the first fix until none is offered, three times at most. Returns the data set and the options.

    Each other fix on the way must lead to a reading, or to a refusal that has a fix.
    """
    for _ in range(4):
        dataset, fixes = upload(data, options)
        if not fixes:
            assert dataset is not None, f"refused with no fix, given {options}"
            return dataset, options
        for fix in fixes[1:]:
            other_dataset, next_fixes = upload(data, options | fix["options"])
            assert other_dataset is not None or next_fixes, fix
        options = options | fixes[0]["options"]
    raise AssertionError(f"three fixes were not enough: {options}")


def count_baskets(baskets):
    return Counter(frozenset(basket) for basket in baskets)


def baskets_of(dataset):
    """How often each basket occurs, with the weights."""
    baskets = dataset.baskets.expanded()
    return count_baskets([baskets.names[item] for item in basket] for basket in baskets.items.to_lists())
