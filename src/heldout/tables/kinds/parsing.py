"""From a column's cells to its canonical values."""

import polars as pl

from heldout.tables.schema import Column, Kind

DTYPES: dict[Kind, pl.DataType] = {
    "number": pl.Float64(),
    "boolean": pl.Boolean(),
    "date": pl.Datetime("us"),
    "string": pl.String(),
}
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "?", "\\N")
"""Missing in any column. `None` and `unknown` are not, since they are often categories."""
MISSING_AMONG_VALUES = (
    *{text.lower() for text in MISSING},
    *("none", "nil", "unknown", "missing", "n.a.", "-nan", "-", "--", "–", "—", ".", "..", "/"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
    *("(null)", "[null]", "0000-00-00", "0000-00-00 00:00:00", "——", "－", "／"),
    *("无", "無", "空", "缺失", "未知", "暂无", "暂无数据", "不详", "不詳", "(空)", "(跳过)"),
)
"""Missing, in any letter case, among numbers, dates or truth values."""
QUARTERS = "%YQ%q"


def is_missing(text: str) -> bool:
    return text.lower() in MISSING_AMONG_VALUES


def parse(cell: pl.Expr, dtype: pl.DataType, column: Column) -> pl.Expr:
    """Canonical values, with null for a cell that is missing or does not fit the column."""
    if dtype in (pl.Categorical, pl.Enum, pl.Null):
        cell, dtype = cell.cast(pl.String), pl.String()
    if column.kind == "string":
        return _string(as_text(cell, dtype), column)
    if column.kind == "date":
        return _date(cell, dtype, column)
    if column.kind == "boolean":
        return _boolean(cell, dtype)
    number = _written_number(cell, column) if dtype == pl.String else _stored_number(cell, dtype)
    if not column.missing:
        return number
    codes = pl.Series(column.missing, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
    return pl.when(~number.is_in(codes.to_list())).then(number) if len(codes) else number


def parse_series(cells: pl.Series, column: Column) -> pl.Series:
    return cells.to_frame("cell").select(parse(pl.col("cell"), cells.dtype, column)).to_series()


def as_text(cell: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Cells of any type as a text file would hold them."""
    if dtype == pl.String:
        return cell
    if dtype.is_nested():
        return pl.when(cell.is_not_null()).then(
            pl.struct(cell.alias("v")).struct.json_encode().str.slice(5).str.strip_suffix("}")
        )
    if dtype == pl.Binary:
        return cell.bin.encode("hex")
    if dtype == pl.Duration:
        return canonical_text(_stored_number(cell, dtype), pl.Float64())
    if dtype == pl.Datetime and getattr(dtype, "time_zone", None):
        return cell.dt.to_string("%Y-%m-%d %H:%M:%S%.f%:z")
    if dtype.is_float() or dtype == pl.Datetime:
        return canonical_text(cell, dtype)
    return cell.cast(pl.String)


def canonical_text(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The one spelling of a label or an id, in which 1, 1.0 and " 1" are the same."""
    if dtype.is_float():
        return value.fill_nan(None).cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
    if dtype == pl.Datetime:
        stamp = value.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
        return stamp.str.strip_suffix(" 00:00:00")
    if dtype.is_integer() or dtype == pl.Boolean:
        return value.cast(pl.String)
    text = value.cast(pl.String).str.strip_chars().str.replace(r"^(-?\d+)\.0+$", "${1}")
    return text.replace("", None)


def _string(cell: pl.Expr, column: Column) -> pl.Expr:
    if not column.plain:
        cell = cell.str.normalize("NFC").str.replace_many(
            ["\r\n", "\r", "\xa0"], ["\n", "\n", " "], leftmost=True
        )
    text = canonical_text(cell, pl.String()) if column.key else cell.str.strip_chars()
    return pl.when(~text.is_in(["", *column.missing])).then(text)


def _boolean(cell: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Boolean:
        return cell
    text = canonical_text(as_text(cell, dtype), pl.String()).str.to_lowercase()
    return pl.when(text.is_in(["true", "false", "1", "0"])).then(text.is_in(["true", "1"]))


def _date(cell: pl.Expr, dtype: pl.DataType, column: Column) -> pl.Expr:
    if dtype in (pl.Date, pl.Datetime):
        return cell.cast(pl.Datetime("us"))
    text = as_text(cell, dtype).str.strip_chars()
    text = plain_dates(text) if column.formatted else text
    readings = [_dates_like(text, form) for form in column.formats]
    # %Y also takes the 24 of 1/2/24, as a year in antiquity.
    modern = [pl.when(date >= pl.datetime(1000, 1, 1)).then(date) for date in readings]
    return pl.coalesce(*modern, pl.when(text.is_null()).then(pl.lit(None, pl.Datetime("us"))))


def plain_dates(text: pl.Expr) -> pl.Expr:
    """`２０２４年3月1号 周五 下午2点05分` as `2024年3月1日 2:05 PM`."""
    text = text.str.normalize("NFKC").str.replace(r" *\(?(星期|周|週).\)?", "")
    text = text.str.replace(r"[时時点點](\d+)分(\d+)秒$", ":${1}:${2}")
    text = text.str.replace(r"[时時点點](\d+)分$", ":${1}")
    text = text.str.replace(r" *([上下]午) *([\d:]+)", " ${2} ${1}")
    return text.str.replace_many({"上午": "AM", "下午": "PM", "号": "日", "號": "日"})


def _dates_like(text: pl.Expr, form: str) -> pl.Expr:
    if form == QUARTERS:
        starts = {f"Q{quarter + 1}": f"-{3 * quarter + 1}-1" for quarter in range(4)}
        text = text.str.replace(r"(?i)[- ]?q(.)$|年第?(.)季度$", "Q${1}${2}")
        text, form = text.str.replace_many(starts), "%Y-%m-%d"
    # Without a day, Polars needs two digits for the month.
    if form in ("%Y/%m", "%Y.%m", "%Y年%m月"):
        text, form = text + " 1", f"{form} %d"
    return text.str.to_datetime(form, time_unit="us", strict=False).cast(pl.Datetime("us"))


def _stored_number(cell: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Duration:
        return cell.dt.total_microseconds() / 1e6
    if dtype.is_integer() or dtype == pl.Boolean:
        return cell.cast(pl.Float64)
    # By way of text, a 32-bit or decimal 0.1 becomes the 0.1 that a CSV file of it would give.
    exact = cell if dtype == pl.Float64 else as_text(cell, dtype).cast(pl.Float64, strict=False)
    return _finite(exact)


def _written_number(cell: pl.Expr, column: Column) -> pl.Expr:
    text = _unformatted(cell, column) if column.formatted else cell.str.strip_chars()
    if column.decimal == ",":
        text = text.str.replace_many({",": ".", ".": "not a number"})
    return _finite(text.cast(pl.Float64, strict=False))


def _unformatted(cell: pl.Expr, column: Column) -> pl.Expr:
    text = cell.str.normalize("NFKC").str.replace("−", "-", literal=True)
    if column.needs_unit:
        text = pl.when(
            text.str.contains(column.unit, literal=True) | text.str.contains(r"^0(\.0+)?$")
        ).then(text)
    if column.unit and not any(column.unit in gap for gap in column.missing):
        # A spreadsheet's accounting format shows zero as `$ -`.
        text = text.str.replace(rf"^ *{pl.escape_regex(column.unit)} *- *$", "0")
    if column.unit:
        text = text.str.replace(column.unit, "", literal=True)
    text = text.str.strip_chars().str.replace(r"^\((\d.*)\)$|^(\d.*\d|\d)-$", "-${1}${2}")
    grouping = "[, '’]" if column.decimal == "." else "[. '’]"
    grouped = rf"^[-+]?[1-9]\d{{0,2}}({grouping}\d{{3}})+([{column.decimal}]\d*)?$"
    text = (
        pl.when(text.str.contains(grouped)).then(text.str.replace_all(grouping, "")).otherwise(text)
    )
    return text + "e-2" if column.unit == "%" else text


def _finite(number: pl.Expr) -> pl.Expr:
    return pl.when(number.is_finite()).then(number)
