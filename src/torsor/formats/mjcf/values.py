"""The attributes of a tag, with those that it inherits from its class of defaults."""

import math
from collections.abc import Collection, Sequence

from torsor.core.errors import FileError, unknown_name
from torsor.formats.source import quote
from torsor.formats.xml import Element

Numbers = tuple[float, ...]

_LARGEST = 1e50  # as for any number of a model


def numbers_in(element: Element, attribute: str, *, finite: bool = True) -> Numbers:
    """All the numbers of an attribute, however many. Python's `float` also takes "1_000", which no file means."""
    text = element.attributes.get(attribute, "")
    try:
        found = tuple(map(float, text.replace("_", "?").split()))
    except ValueError:
        wanted = "numbers with spaces between them" + (", written with decimal points" if "," in text else "")
        raise element.error(f"{shown(element, attribute)} must be {wanted}") from None
    if any(math.isnan(number) or (finite and abs(number) > _LARGEST) for number in found):
        raise element.error(f"{shown(element, attribute)} must be finite, and within ±{_LARGEST:g}")
    return found


def shown(element: Element, attribute: str) -> str:
    return f"{attribute}={quote(element.attributes[attribute])} in <{element.tag}>"


class Attributes:
    """`layers` are tags that speak of one thing: its defaults from the outermost class inward, and then its own.

    A later one overrides an earlier one. Where it gives fewer numbers, the others are inherited.
    """

    def __init__(self, layers: Sequence[Element]) -> None:
        self.layers, self.element = layers, layers[-1]

    def giver(self, *attributes: str) -> Element | None:
        """The last tag that has any of these."""
        for layer in reversed(self.layers):
            for attribute in attributes:
                if attribute in layer.attributes:
                    return layer
        return None

    def has(self, attribute: str) -> bool:
        return self.giver(attribute) is not None

    def text(self, attribute: str, default: str = "") -> str:
        giver = self.giver(attribute)
        return default if giver is None else giver.attributes[attribute]

    def numbers(self, attribute: str, default: Numbers, *, whole: bool = False, finite: bool = True) -> Numbers:
        """As many as `default` has. Unless `whole`, a tag may give only the first few."""
        count = len(default)
        for layer in self.layers:
            if attribute in layer.attributes:
                given = numbers_in(layer, attribute, finite=finite)
                if len(given) > count or (whole and 0 < len(given) < count):
                    wanted = "one number" if count == 1 else f"{'' if whole else 'at most '}{count} numbers"
                    raise layer.error(f"{shown(layer, attribute)} must be {wanted}")
                default = given + default[len(given) :]
        return default

    def vector(self, attribute: str, default: Numbers = (0.0, 0.0, 0.0)) -> Numbers:
        return self.numbers(attribute, default, whole=True)

    def number(self, attribute: str, default: float = 0.0) -> float:
        return self.numbers(attribute, (default,))[0]

    def not_negative(self, attribute: str, default: float = 0.0) -> float:
        if (value := self.number(attribute, default)) < 0:
            raise self.fault(attribute, "must not be negative")
        return value

    def integer(self, attribute: str, default: int = 0) -> int:
        if (value := self.number(attribute, default)) != int(value) or abs(value) >= 1 << 32:
            raise self.fault(attribute, "must be a whole number of at most 32 bits")
        return int(value)

    def choice(self, attribute: str, choices: Collection[str], default: str) -> str:
        if (word := self.text(attribute, default).strip()) not in choices:
            giver = self.giver(attribute) or self.element
            raise giver.error(f"<{giver.tag}> has an {unknown_name(attribute, word, choices)}")
        return word

    def flag(self, attribute: str, default: bool = False) -> bool:
        return self.choice(attribute, ("false", "true"), str(default).lower()) == "true"

    def require(self, *attributes: str) -> None:
        for attribute in attributes:
            if not self.text(attribute).strip():
                raise self.error(f'<{self.element.tag}> has no {attribute}; add {attribute}="..."')

    def fault(self, attribute: str, problem: str) -> FileError:
        """On the line that gives the attribute."""
        giver = self.giver(attribute)
        if giver is None:
            return self.error(f"{attribute} of <{self.element.tag}> {problem}; add it")
        return giver.error(f"{shown(giver, attribute)} {problem}")

    def error(self, message: str) -> FileError:
        return self.element.error(message)
