"""XML elements as text, for a PMML document that is too large to be built as a tree."""

from collections.abc import Sequence
from xml.sax.saxutils import quoteattr


def start_tag(tag: str, /, **attributes: object) -> str:
    """Return an opening tag, without the attributes that are None."""
    pairs = "".join(f" {name}={quoteattr(str(value))}" for name, value in attributes.items() if value is not None)
    return f"<{tag}{pairs}>"


def element(tag: str, children: Sequence[str] = (), /, **attributes: object) -> str:
    """Return a whole element.

    >>> element("A", [element("B", name="x < y")])
    '<A><B name="x &lt; y"/></A>'
    """
    opening = start_tag(tag, **attributes)
    if not children:
        return opening.removesuffix(">") + "/>"
    return f"{opening}{''.join(children)}</{tag}>"
