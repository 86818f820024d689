"""Tables to try heldout on."""

from datetime import date, timedelta

import numpy as np
import polars as pl


def breast_cancer() -> pl.DataFrame:
    """569 tumours, from the copy that scikit-learn bundles (Wolberg, Street and Mangasarian)."""
    from sklearn.datasets import load_breast_cancer

    bundled = load_breast_cancer()
    table = pl.DataFrame(bundled.data, schema=bundled.feature_names.tolist())
    return table.with_columns(diagnosis=pl.Series(bundled.target_names[bundled.target]))


def patients(count: int = 60, visits: int = 20) -> pl.DataFrame:
    """Made-up visits. Age and height tell who the patient is, and little about a new one."""
    random = np.random.default_rng(0)
    who = np.repeat(np.arange(count), visits)
    age, height = random.integers(35, 85, count), random.normal(170, 9, count).round()
    own_level = random.normal(0, 8, count)
    tremor, dose = random.gamma(4, 0.5, len(who)), random.choice([0, 50, 100], len(who))
    score = 20 + own_level[who] + 4 * tremor - 0.03 * dose + random.normal(0, 1.5, len(who))
    days = random.integers(0, 730, len(who))
    return pl.DataFrame(
        {
            "patient": [f"P{number:03}" for number in who],
            "visit_date": [date(2024, 1, 1) + timedelta(int(day)) for day in days],
            "age": age[who],
            "height": height[who],
            "tremor": tremor.round(2),
            "dose": dose,
            "score": score.round(1),
        }
    ).sort("visit_date", maintain_order=True)


TABLES = {"breast-cancer": breast_cancer, "patients": patients}
