"""The ways in which a column of text might spell numbers or dates."""

import re
import unicodedata
from typing import NamedTuple

import polars as pl
from msgspec import structs

from heldout.tables.kinds.doubts import Doubt, year_like_a_day
from heldout.tables.kinds.parsing import QUARTERS, parse_series, plain_dates
from heldout.tables.options import ReadOptions
from heldout.tables.schema import Column

MOST_STRAYS = 5
YEAR_AND_MONTH = r"^(19|20)\d\d\.([1-9]|1[0-2])$"
_TRIED_FIRST = 40
_MOST_FORMATS = 12
_UNIT = re.compile(
    r"[-+(]?([$€£¥₹₩]|(?:US|NT|HK|R)\$) ?[-(\d].*"
    r"|[-+(]?[\d.,' ]*\d"
    r"(?: ?([%€£]|°[CF]|kg|[ck]m|m2|[万萬亿億]?元(?:/\w{1,3})?|[万萬亿億岁歲]"
    r"|平方?米|公[里斤])| ([^\W\d_]{1,8}))\)?"
)
_SCALE = re.compile(r"%|[万萬亿億].*|[kKM]|(?i:thousand|[mb]illion|bn|lakhs?|crores?)")
_UNUSUAL_DATE = "[！-～号號时時点點午期周週]"
_TRUTH = "(?i)^(true|false)$"
_THOUSANDS_POINTS = r"^-?(0|[1-9]\d{0,2}(\.\d{3})*)$"

# Each shape of date, with its formats when the day comes first and when the month does.
_DATES = [
    (r"\d{4}-\d\d?-\d\d?", "%Y-%m-%d", None),
    (r"\d{4}/\d\d?/\d\d?", "%Y/%m/%d", None),
    (r"\d{4}\.\d\d?\.\d\d?", "%Y.%m.%d", None),
    (r"\d{4}年\d\d?月\d\d?日", "%Y年%m月%d日", None),
    (r"(19|20)\d{6}$", "%Y%m%d", None),  # Only where dates are due: alone, these are numbers.
    (r"(19|20)\d\d-\d\d$", "%Y-%m", None),
    (r"(19|20)\d\d/\d\d?$", "%Y/%m", None),
    (r"\d{4}年\d\d?月$", "%Y年%m月", None),
    (r"\d\d?\.\d\d?\.\d{4}", "%d.%m.%Y", None),
    (r"\d\d?/\d\d?/\d{4}", "%d/%m/%Y", "%m/%d/%Y"),
    (r"\d\d?-\d\d?-\d{4}", "%d-%m-%Y", "%m-%d-%Y"),
    (r"\d\d?/\d\d?/\d\d\b", "%d/%m/%y", "%m/%d/%y"),
    (r"\d\d\.\d\d\.\d\d\b", "%d.%m.%y", None),
    (r"\d\d? [A-Za-z]{3,9} \d{4}", "%d %B %Y", None),
    (r"\d\d?-[A-Za-z]{3}-\d{4}", "%d-%b-%Y", None),
    (r"\d\d?-[A-Za-z]{3}-\d\d\b", "%d-%b-%y", None),
    (r"[A-Za-z]{3,9} \d\d?, \d{4}", "%B %d, %Y", None),
    (r"[A-Za-z]{3,9} \d\d? \d{4}", "%B %d %Y", None),
    (r"[A-Za-z]{3,9} \d{4}$", "%B %Y", None),
    (r"\d\d[A-Za-z]{3}\d{4}", "%d%b%Y", None),
    (r"[A-Za-z]{3,9}, \d\d? [A-Za-z]{3,9} \d{4}", "%A, %d %B %Y", None),
    (r"[A-Za-z]{3,9}, [A-Za-z]{3,9} \d\d?, \d{4}", "%A, %B %d, %Y", None),
    (r"\w{3} \w{3} \d\d [\d:]{8} [-+]\d{4} \d{4}$", "%a %b %d %H:%M:%S %z %Y", None),
]
_SHORT_YEAR_LAST = re.compile(r"%d([/.])%m\1%y")
_CLOCK = re.compile(
    r"(?:(?P<gap>T|,? |(?<=日)|(?<=[A-Za-z]\d{4}):)"
    r"\d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>\.\d+)?)?"
    r"(?P<half> ?[AaPp][Mm])?"
    r"(?:(?P<space> ?)(?P<offset>Z|[-+]\d\d(:?\d\d)?)|(?P<zone> UTC| GMT))?)?"
)


class Reading(NamedTuple):
    """One way to read a column, and the positions of the cells that it fails on."""

    column: Column
    misfits: pl.Series
    doubt: Doubt | None = None


def best_readings(
    texts: pl.Series, name: str, like: Column | None, options: ReadOptions
) -> list[Reading]:
    """The reading that fits most of these stripped cells, and any rival that fits as many."""
    kind, given = like and like.kind, options.date_format
    if kind == "boolean":
        return [_try_reading(texts, Column(name, "boolean"))]
    if like and kind == "date":
        return _later_date_readings(texts, like, given)
    numbers = _number_readings(texts, name, like, options.decimal)
    if kind or not (given or len(numbers[0].misfits)):
        return numbers
    dates = _date_readings(texts, name, given)
    candidates = [dates, numbers] if dates[0].column.formats == (given,) else [numbers, dates]
    if texts.gather(numbers[0].misfits.head(_TRIED_FIRST)).str.contains(_TRUTH).any():
        candidates.append([_try_reading(texts, Column(name, "boolean"))])
    return min(candidates, key=lambda readings: len(readings[0].misfits))


def period_format(texts: pl.Series) -> str | None:
    """Of quarters, or of months such as `2024.9` and `2024.10`, which numbers would misorder."""
    if texts.str.contains(r"(?i)^\d{4}([- ]?q[1-4]|年第?[1-4]季度)$").all():
        return QUARTERS
    has_both = texts.str.contains(r"\.[2-9]$").any() and texts.str.contains(r"\.1.$").any()
    return "%Y.%m" if has_both and texts.str.contains(YEAR_AND_MONTH).all() else None


def _try_reading(texts: pl.Series, column: Column) -> Reading:
    return Reading(column, parse_series(texts, column).is_null().arg_true())


def _number_readings(
    texts: pl.Series, name: str, like: Column | None, decimal: str | None
) -> list[Reading]:
    """The best readings of stripped cells as numbers: two if `1,234` could be either."""
    point = Column(name, "number")
    odd = texts.cast(pl.Float64, strict=False).is_null().arg_true()
    readings = [] if decimal == "," else [Reading(point, odd)]
    could_be_grouped = texts.head(_TRIED_FIRST).str.contains(_THOUSANDS_POINTS).all()
    if odd.is_empty() and decimal != "," and not could_be_grouped:
        return readings
    examples = texts.gather(odd.head(_TRIED_FIRST))
    unit = _unit(texts.gather(odd))
    is_scale = like.needs_unit if like and like.unit == unit else bool(_SCALE.fullmatch(unit))
    formatted = structs.replace(point, formatted=True, unit=unit, needs_unit=is_scale)
    for column in (formatted, *(structs.replace(c, decimal=",") for c in (point, formatted))):
        if decimal in (None, column.decimal) and _helps(examples, column, texts, decimal):
            readings.append(_try_reading(texts, column))
    return _best(readings, texts)


def _date_readings(texts: pl.Series, name: str, given: str | None) -> list[Reading]:
    """The best readings of stripped cells as dates: two if the day and month could be swapped."""
    if given:
        reading = _try_reading(texts, Column(name, "date", formats=(given,)))
        if len(reading.misfits) <= min(MOST_STRAYS, len(texts) // 10):
            return [reading]
    if not texts.str.contains(_UNUSUAL_DATE).any():
        return _plain_date_readings(texts, name)
    plain = texts.to_frame().select(plain_dates(pl.first())).to_series()
    return [
        reading._replace(column=structs.replace(reading.column, formatted=True))
        for reading in _plain_date_readings(plain, name)
    ]


def _plain_date_readings(texts: pl.Series, name: str) -> list[Reading]:
    readings = [_date_reading(texts, name, month_first=False)]
    formats = readings[0].column.formats
    if any(form.startswith(("%d/", "%d-%m")) for form in formats):
        readings = _best([*readings, _date_reading(texts, name, month_first=True)], texts)
    if not any(_SHORT_YEAR_LAST.match(form) for form in formats):
        return readings
    turned = tuple(_SHORT_YEAR_LAST.sub(r"%y\1%m\1%d", form) for form in formats)
    year_first = _try_reading(texts, Column(name, "date", formats=turned))
    # A last field that takes nearly every value from 1 to 31, and no other, is the day.
    days = parse_series(texts, year_first.column).dt.day().drop_nulls().n_unique()
    if days >= 28 and len(year_first.misfits) <= len(readings[0].misfits):
        return [year_first]
    return [reading._replace(doubt=year_like_a_day) for reading in readings]


def _later_date_readings(texts: pl.Series, like: Column, given: str | None) -> list[Reading]:
    """The formats of an earlier batch hold, unless the cells may show day and month swapped."""
    readings = _date_readings(texts, like.name, given)
    if given or not like.formats:
        return readings
    earlier = _try_reading(texts, structs.replace(like, missing=()))
    gain = len(readings[0].misfits) - len(earlier.misfits)
    is_open = len(readings) > 1 and not like.formats[0].startswith("%y")
    return [earlier] if gain > 0 or (gain == 0 and not is_open) else readings


def _helps(odd: pl.Series, column: Column, texts: pl.Series, decimal: str | None) -> bool:
    """Whether a reading is worth trying on the whole column."""
    if odd.is_empty():
        has_points = column.formatted and texts.str.contains(".", literal=True).any()
        return column.decimal == "," and bool(decimal or has_points)
    return bool(decimal) or parse_series(odd, column).null_count() < len(odd)


def _unit(odd: pl.Series) -> str:
    """Judged by the least cells with a digit and a sign or a word, wherever they stand."""
    marked = odd.filter(odd.str.contains(r"\d") & odd.str.contains(r"[^-+\d.,' ()]"))
    examples = marked.bottom_k(MOST_STRAYS + 2).sort()
    matches = (_UNIT.fullmatch(unicodedata.normalize("NFKC", text)) for text in examples)
    units = [match[1] or match[2] or match[3] for match in matches if match]
    # One cell with a word after its number is a stray, not a unit.
    return units[0] if len(units) > 1 else ""


def _best(readings: list[Reading], texts: pl.Series) -> list[Reading]:
    fewest = min(len(reading.misfits) for reading in readings)
    first, *others = (reading for reading in readings if len(reading.misfits) == fewest)
    for other in others:
        if not parse_series(texts, other.column).equals(parse_series(texts, first.column)):
            return [first, other]
    return [first]


def _date_reading(texts: pl.Series, name: str, month_first: bool) -> Reading:
    """Adds the format of a cell that is still unread, until no such cell looks like a date."""
    formats: list[str] = []
    unread = pl.int_range(len(texts), dtype=pl.UInt32, eager=True)
    while len(formats) < _MOST_FORMATS:
        examples = texts.gather(unread.head(2 * MOST_STRAYS))
        shapes = (_format_of(text, month_first) for text in examples)
        form = next((form for form in shapes if form and form not in formats), None)
        if form is None:
            break
        formats.append(form)
        column = Column(name, "date", formats=(form,))
        unread = unread.filter(parse_series(texts.gather(unread), column).is_null())
    return Reading(Column(name, "date", formats=tuple(formats)), unread)


def _format_of(text: str, month_first: bool) -> str | None:
    for shape, usual, swapped in _DATES:
        if (date := re.match(shape, text)) and (clock := _CLOCK.fullmatch(text, date.end())):
            return (swapped if month_first and swapped else usual) + _clock_format(clock)
    return None


def _clock_format(clock: re.Match[str]) -> str:
    if clock["gap"] is None:
        return ""
    time = ("%I:%M" if clock["half"] else "%H:%M") + (":%S" if clock["seconds"] else "")
    # Only where it is needed, since it slows the parser eightfold.
    time += "%.f" if clock["fraction"] else ""
    half = f"{clock['half'][:-2]}%p" if clock["half"] else ""
    zone = f"{clock['space']}%#z" if clock["offset"] else clock["zone"] or ""
    return f"{clock['gap']}{time}{half}{zone}"
