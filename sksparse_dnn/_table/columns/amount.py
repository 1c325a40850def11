"""Parsing numbers written with currency signs, separators or units."""

import re

_CURRENCY = r"[$€£¥₹₩₽]"
_PLAIN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+−]?)(?:{_CURRENCY}\s?(?P<late_sign>-?))?"
    rf"(?P<digits>\.?\d[\d.,]*)\s?(?:%|{_CURRENCY})?(?(open)\))"
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d*)?")
_DECIMAL_COMMA = re.compile(r"(?:\d+|\d{1,3}(?:\.\d{3})+),\d+")
_UNSURE_COMMA = re.compile(r"\W*[1-9]\d{0,2},\d{3}\W*")


def parse_number(text: str) -> float | None:
    """Return the number in text such as "1.5", "$1,200.50" or "12%", if there is one.

    Units are dropped, so "12%" is 12. Parentheses mean a negative amount.
    """
    text = text.strip()
    if _PLAIN.fullmatch(text):
        return float(text)
    match = _AMOUNT.fullmatch(text)
    if match is None:
        return None
    digits = match["digits"]
    if _THOUSANDS.fullmatch(digits):
        digits = digits.replace(",", "")
    elif _DECIMAL_COMMA.fullmatch(digits):
        raise decimal_comma_error(text)
    if not _PLAIN.fullmatch(digits):
        return None
    is_negative = match["open"] or match["late_sign"] or match["sign"] in ("-", "−")
    return -float(digits) if is_negative else float(digits)


def has_unsure_comma(text: str) -> bool:
    """Say whether the comma in text such as "1,200" could be a decimal one."""
    return _UNSURE_COMMA.fullmatch(text) is not None


def decimal_comma_error(text: str) -> ValueError:
    """Return the error for a number that may have a decimal comma."""
    return ValueError(
        f"holds numbers such as {text!r}, whose comma may be a decimal one. Convert "
        "it to numbers, as the decimal and thousands options of pandas.read_csv do, "
        "or name it in categorical_features."
    )
