"""One column of values from any array library."""

import json
import math
import sys
from typing import Any

import numpy as np
import polars as pl

from heldout.errors import InputError
from heldout.tables.coding import Codes, fixed_width_series, series_codes


def as_series(values: Any, name: str = "", *, compact: bool = False) -> pl.Series:
    """A list, or a NumPy, pandas, Polars or Arrow column, with null for each missing value.

    With `compact`, text may come as an Enum, which saves time if codes are all that is wanted.
    """
    is_text_array = type(values) is np.ndarray and values.dtype.kind == "U" and values.ndim == 1
    if is_text_array and (enum := fixed_width_series(values)) is not None:
        return (enum if compact else enum.cast(pl.String)).alias(name)
    series = _converted(values, name)
    if series.dtype.is_float() and math.isnan(series.sum()):
        # The methods of a series named like a pattern, `^a$`, find no column.
        series = series.alias("").fill_nan(None)
    return series.alias(name)


def factorize(values: Any) -> tuple[Codes, pl.Series]:
    """Each value's position among the sorted distinct values (-1 if missing), and those values."""
    return series_codes(as_series(values, compact=True))


def _converted(values: Any, name: str) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if isinstance(values, pl.DataFrame) and values.width == 1:
        return values.to_series()
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(values, pandas.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if pandas and isinstance(values, (pandas.Index, pandas.api.extensions.ExtensionArray)):
        is_nested = isinstance(values, pandas.MultiIndex)
        values = pandas.Series(values.to_flat_index() if is_nested else values, copy=False)
    if pandas and isinstance(values, pandas.Series):
        return _from_pandas(values)
    if type(values).__module__.startswith("pyarrow") and hasattr(values, "type"):
        return pl.Series(values)
    if isinstance(values, (list, tuple, range)) and not any(
        isinstance(first, (list, tuple, np.ndarray)) for first in values[:1]
    ):
        return from_objects(list(values))
    return _from_numpy(values, name)


def _from_numpy(values: Any, name: str) -> pl.Series:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {name or 'this argument'} differ in length.") from None
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or array.dtype.kind in "cV":
        raise InputError(
            f"{name or 'This argument'} must be one column, with a number or a text for each row, "
            f"but it is a {type(values).__name__} of shape {array.shape}."
        )
    if array.dtype.kind in "OUST":
        return from_objects((array.astype(str) if array.dtype.kind == "S" else array).tolist())
    if array.dtype.kind in "Mm" and np.datetime_data(array.dtype)[0] not in ("us", "ns"):
        array = array.astype(f"{array.dtype.kind}8[us]")
    series = pl.Series(array.astype(array.dtype.newbyteorder("="), copy=False))
    if isinstance(values, np.ma.MaskedArray):
        return series.clone().scatter(np.flatnonzero(np.ma.getmaskarray(values)), None)
    return series


def _from_pandas(values: Any) -> pl.Series:
    """Polars' own `from_pandas` needs pyarrow for anything but plain numbers."""
    dtype = values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind not in "Oc":
        return _from_numpy(values.to_numpy(), "")
    if dtype.name == "category":
        categories = as_series(dtype.categories)
        positions = pl.Series(values.cat.codes.to_numpy()).replace(-1, None)
        return categories.gather(positions.cast(pl.UInt32))
    if hasattr(values.array, "_pa_array"):
        return pl.Series(values.array.__arrow_array__())
    if getattr(dtype, "tz", None):
        return _from_numpy(values.dt.tz_convert(None), "").dt.replace_time_zone("UTC")
    if dtype.name.startswith("period"):
        return _from_numpy(values.dt.to_timestamp(), "")
    return from_objects(values.to_numpy(dtype=object, na_value=None).tolist())


def from_objects(items: list[Any]) -> pl.Series:
    """Python values in their one type, or else as text; lists and dicts then as JSON."""
    if (series := _exactly(items)) is not None:
        return series
    plain = [_plain(item) for item in items]
    if set(map(type, plain)) - {type(None)} == {int, float}:
        return pl.Series(plain, dtype=pl.Float64, strict=False)
    if (series := _exactly(plain)) is not None:
        return series
    return pl.Series([None if item is None else _text(item) for item in plain], dtype=pl.String)


def _exactly(items: list[Any]) -> pl.Series | None:
    try:
        series = pl.Series(items)
    except (TypeError, ValueError, OverflowError, RuntimeError, pl.exceptions.PolarsError):
        return None
    # Polars drops the keys that a first dict lacks.
    is_lossy = series.dtype.is_nested() and series.to_list() != list(map(_plain, items))
    return None if series.dtype == pl.Object or is_lossy else series


def _text(item: Any) -> str:
    if isinstance(item, (list, dict)):
        item = json.dumps(item, ensure_ascii=False, separators=(",", ":"), default=str)
    return str(item).encode(errors="replace").decode()


def _plain(item: Any) -> Any:
    item = item.tolist() if isinstance(item, (np.generic, np.ndarray)) else item
    is_nan = isinstance(item, float) and item != item
    return None if is_nan or type(item).__name__ in ("NAType", "NaTType") else item
