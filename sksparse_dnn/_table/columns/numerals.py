"""Numbers as people write them, with separators, currencies and units."""

import re
from datetime import date, time, timedelta
from typing import Any, NamedTuple

import numpy as np

from ..spellings import FLAGS, tidy

_SIGNS = "$€£¥₹₩₽₺₪₫฿₱₦₴¢"
#: Only a currency may come first, since "row 12" and "V54" are no amounts.
_CURRENCY = (
    rf"[A-Z]{{0,3}}[{_SIGNS}]|Rs\.?|Rp\.?|kr\.?"
    "|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|BRL|MXN|SEK|NOK|DKK|PLN|CZK|RUB|ZAR|AED"
)
_UNIT = rf"(?:[^\W\d_]|[{_SIGNS}%‰°/\"'′″])(?:[^\d()]|(?<=/)\d+|(?<=[mt])[23]\b)*"
_AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+−–]?)(?:(?P<before>{_CURRENCY}) ?(?P<late>[-−]?))?"
    r"(?P<digits>[.,]?\d(?:[\d.,'’ ]*\d)?(?:\.(?!-))?)(?P<exponent>[eE][-+]?\d+)?"
    rf"(?:[.,]-|(?P<last>-))? ?(?P<after>{_UNIT})?(?(open)\))"
)
PLAIN = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?")
#: For each decimal mark, the digits that it allows. India groups them in twos.
_DIGITS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?P<group>[{other}'’ ])(?:{inner}(?P=group))*\d{{3}})"
        rf"(?:[{mark}]\d*)?"
    )
    for mark, other, inner in ((".", ",", r"\d{2,3}"), (",", ".", r"\d{3}"))
}
_TWO_READINGS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
#: Amounts of these currencies are written with a decimal point.
_POINT_CURRENCY = re.compile("[$£¥₹₩]|Rs|USD|GBP|JPY|CNY|INR")
_TO_PLAIN = {
    ".": str.maketrans("", "", ",'’ "),
    ",": str.maketrans(",", ".", ".'’ "),
}


class Written(NamedTuple):
    """The parts of a number as text, before its decimal mark is known."""

    text: str
    digits: str
    is_negative: bool = False
    exponent: str = ""
    unit: str = ""

    @property
    def has_word(self) -> bool:
        """Whether the unit says more than a currency sign or a percent sign does."""
        return bool(self.unit.strip(f"{_SIGNS}% "))

    def allows(self, decimal: str) -> bool:
        """Say whether the digits can be read with this decimal mark."""
        return _DIGITS[decimal].fullmatch(self.digits) is not None

    @property
    def has_two_readings(self) -> bool:
        """Whether the one mark in the digits may or may not be the decimal one."""
        is_open = _TWO_READINGS.fullmatch(self.digits) is not None
        return is_open and not self.is_point_money

    @property
    def is_point_money(self) -> bool:
        """Whether the currency shows that a comma separates thousands."""
        return "," in self.digits and _POINT_CURRENCY.match(self.unit) is not None


def split_amount(text: str) -> Written | None:
    """Return the parts of text such as "1.5", "($1,200)" or "8 GB", if it has them."""
    if PLAIN.fullmatch(text):
        return Written(text, text.lstrip("-"), text[0] == "-")
    text = tidy(text)
    if text.lower() in FLAGS:
        return Written(text, str(FLAGS[text.lower()]))
    match = _AMOUNT.fullmatch(text)
    # Money has no exponent, and saved models read such text as a marker.
    if match is None or (match["before"] and match["exponent"]):
        return None
    is_negative = any(match.group("open", "late", "last")) or match["sign"] not in "+"
    unit = " ".join(filter(None, match.group("before", "after")))
    amount = Written(text, match["digits"], is_negative, match["exponent"] or "", unit)
    return amount if amount.allows(".") or amount.allows(",") else None


class Notation(NamedTuple):
    """How all the numbers of a column are written."""

    decimal: str = "."
    #: Whether fit saw the other mark between thousands.
    is_grouped: bool = False

    @classmethod
    def learn(cls, amounts: list[Written]) -> Notation:
        """Return the one notation that reads some numbers, or raise."""
        marked = [each for each in amounts if not each.digits.isdigit()]
        needed = {}
        for decimal, other in (".,", ",."):
            example = next((each for each in marked if not each.allows(other)), None)
            if example:
                needed[decimal] = example.text
        if len(needed) > 1:
            raise _unreadable(
                f"holds both {needed['.']!r} and {needed[',']!r}, so a comma is the "
                "decimal mark in only some of its numbers"
            )
        decimal = next(iter(needed), None) or _likely_decimal(amounts)
        other = "," if decimal == "." else "."
        return cls(decimal, any(other in each.digits for each in marked))

    def read(self, amount: Written) -> float:
        """Return a number's value, or raise if it is in another notation."""
        digits = amount.digits
        if not digits.isdigit():
            is_unsure = self.decimal not in digits and not self.is_grouped
            if not amount.allows(self.decimal) or (
                is_unsure and amount.has_two_readings
            ):
                raise _unreadable(
                    f"holds {amount.text!r}, whose comma or point may not mean what it "
                    f"did during fit, when the decimal mark was {self.decimal!r}"
                )
            digits = digits.translate(_TO_PLAIN[self.decimal])
        value = float(digits + amount.exponent)
        return -value if amount.is_negative else value


def _likely_decimal(amounts: list[Written]) -> str:
    """Return the decimal mark of numbers that all allow either one."""
    commas = [each for each in amounts if "," in each.digits]
    points = [each for each in amounts if "." in each.digits]
    # A decimal mark with three places would be in the small numbers too.
    unmarked = [each.digits for each in amounts if each.digits.isdigit()]
    if commas:
        if any(each.is_point_money for each in commas) or (unmarked and not points):
            return "."
        raise _unreadable(
            f"holds numbers such as {min(commas).text!r}, whose comma may be a "
            "decimal one"
        )
    # A point is the usual decimal mark, so it takes more to show that it is none:
    # several numbers just below 1000, and zeros that were not trimmed.
    n_hundreds = sum(len(digits.lstrip("0")) == 3 for digits in unmarked)
    has_zeros = any(each.digits.endswith("0") for each in points)
    return "," if n_hundreds > 1 and has_zeros else "."


def _unreadable(problem: str) -> ValueError:
    return ValueError(
        f"{problem}. Convert it to numbers, as the decimal and thousands options of "
        "pandas.read_csv do, or name it in categorical_features."
    )


def as_float(value: Any) -> float:
    """Return a cell that isn't text as a number, or raise."""
    if isinstance(value, date | time | timedelta | np.datetime64 | np.timedelta64):
        raise TypeError("holds dates or times, where numbers are needed.")
    try:
        return float(value)
    except (TypeError, ValueError) as error:
        raise TypeError(f"is not numeric: {error}.") from error
