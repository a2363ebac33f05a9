"""What a column's name suggests about its role. A hint only adds weight to what the column's values show."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

Role = Literal["order", "customer", "item", "quantity", "count", "date", "class", "attribute", "id"]

# A name has the first role whose pattern is found in its words. So "order date" is a date, and "item price" is an
# attribute. The words are in lowercase, with no accents, and a space stands before and after each.
_PATTERN_OF_ROLE: dict[Role, str] = {
    "quantity": r"quant|qty| qte | qtd|menge|cantidad|aantal| antal| units | stuck|ilosc|количество|数量",
    "date": r"date|datum| day | tag | jour | dia |fecha| data |time|zeit|дата|日期",
    "attribute": (
        r"price|prei[sz]|prix|pre[cz]|prijs|total|amount| sum|betrag|montant|importe|cost|value|revenue|sales |"
        r"tax|discount|[ck]ategor|type|group|status|priority|brand| age | alter | edad |year|month|week|hour|"
        r"score|rating|rank|size|length|height|income|salary|zip|postal| line (no|num|id)|position|sequence"
    ),
    "count": r" count | counts |freq| n | times |occurrence|weight|support|anzahl|haufig|nombre de|veces|frecuencia",
    "class": r"^ (class|target|label|y|outcome|result|churn|churned|fraud|is fraud|diagnosis|klasse) $",
    "item": (
        r" (line)?item|produ[ck]t|produit|produto|prodotto|arti[ck]|sku|stock ?code| ean | upc | asin |isbn|goods|"
        r" ware|descri|bezeichnung|title|товар|商品"
    ),
    "order": (
        r" order|invoice|receipt|basket| cart |transa[ck]|transaz| trans | txn| tid |ticket| bill|session|purchase|"
        r"bestell|auftrag|rechnung|beleg| bon |commande|factur|fattur|pedido|ordine|panier|заказ|чек|订单|注文"
    ),
    "customer": r"customer| cust |member|client|user|buyer|shopper|kunde|klant|mitglied|socio|клиент|客户",
    "id": r" id | no | nr | num| key | code | index | row | unnamed |^ column \d+ $",
}
_COMPILED = {role: re.compile(pattern) for role, pattern in _PATTERN_OF_ROLE.items()}
_LIST_NAME = re.compile(
    r" (items|itemsets?|item ?list|products|produkte|produits|productos|articles|skus|basket|cart) "
)
_TOTAL_NAME = re.compile(r" ((grand|order|row) )?(total|totale|totaal|sum|summe|gesamt)( \w+)? ")
_CAMEL_CASE_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LATIN_ACCENTS = re.compile("[\u0300-\u036f]")
_NO_WORD = re.compile(r"[\W_]+")


@lru_cache(maxsize=1024)
def role_of(name: str) -> Role | None:
    """The role that a column's name suggests, if any.

    >>> [role_of(name) for name in ("InvoiceNo", "Lineitem quantity", "Artículo", "ORDER_DATE", "colour")]
    ['order', 'quantity', 'item', 'date', None]
    """
    words = _words(name)
    return next((role for role, pattern in _COMPILED.items() if pattern.search(words)), None)


def names_a_list(name: str) -> bool:
    """Whether a name is that of several items, such as "Products", and not of one."""
    return _LIST_NAME.search(_words(name)) is not None


def names_a_total(name: str) -> bool:
    return _TOTAL_NAME.fullmatch(_words(name)) is not None


def _words(name: str) -> str:
    spaced = _CAMEL_CASE_BREAK.sub(" ", name)
    unaccented = _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", spaced))
    return f" {_NO_WORD.sub(' ', unaccented).casefold().strip()} "
