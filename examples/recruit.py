"""Forecasts restaurant visitors, from the five Recruit tables to a submission file.

    python examples/recruit.py [FOLDER] [--output FOLDER]

FOLDER holds the tables of Kaggle's Recruit Restaurant Visitor Forecasting, as .csv or .csv.gz.
With no folder, the script makes up synthetic tables of the same shape.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import leafwise as lgb

Tables = dict[str, pd.DataFrame]

# The columns that are used of each table.
TABLES = {
    "air_visit_data": ["air_store_id", "visit_date", "visitors"],
    "air_reserve": ["air_store_id", "visit_datetime", "reserve_datetime", "reserve_visitors"],
    "air_store_info": ["air_store_id", "air_genre_name", "air_area_name", "latitude", "longitude"],
    "date_info": ["calendar_date", "holiday_flg"],
    "sample_submission": ["id"],
}
KEY = ["air_store_id", "visit_date"]
# The forecast runs 39 days ahead, so no feature looks at visits from the last six weeks.
LAG_DAYS = 42
VALIDATION_DAYS = 44
PARAMS = {
    "objective": "regression",
    "learning_rate": 0.05,
    "num_leaves": 63,
    "min_data_in_leaf": 30,
    "feature_fraction": 0.7,
}


def read_table(folder: Path, name: str) -> pd.DataFrame:
    paths = [path for end in (".csv", ".csv.gz") if (path := folder / f"{name}{end}").exists()]
    if not paths:
        raise SystemExit(f"{folder} has neither {name}.csv nor {name}.csv.gz")
    try:
        table = pd.read_csv(paths[0], usecols=TABLES[name]).dropna(how="all")
        for column in table.filter(like="_date"):
            table[column] = pd.to_datetime(table[column], format="ISO8601")
    except ValueError as error:
        expected = "comma-separated, with a header line and dates like 2016-01-31"
        raise SystemExit(f"{paths[0]} must be {expected}: {error}") from None
    return table


def synthetic_tables(num_stores: int = 120) -> Tables:
    rng = np.random.default_rng(1)
    days = pd.date_range("2016-01-01", "2017-05-31")
    holiday = rng.random(len(days)) < 0.06
    ids = [f"air_{store:016x}" for store in range(num_stores)]
    busy_day = holiday | (days.day_of_week == 4) | (days.day_of_week == 5)
    level = rng.normal(2.7, 0.5, (num_stores, 1)) + 0.3 * busy_day

    grid = pd.MultiIndex.from_product([ids, days], names=KEY).to_frame(index=False)
    grid["visitors"] = 1 + rng.poisson(rng.lognormal(level, 0.4)).ravel()
    is_future = grid.visit_date > "2017-04-22"
    booked, future = grid.sample(frac=0.2, random_state=rng), grid[is_future]
    notice = pd.to_timedelta(rng.poisson(48, len(booked)), unit="h")
    columns = {
        "air_reserve": {
            "air_store_id": booked.air_store_id,
            "visit_datetime": booked.visit_date + pd.Timedelta(hours=19),
            "reserve_datetime": booked.visit_date - notice,
            "reserve_visitors": 1 + rng.binomial(booked.visitors, 0.3),
        },
        "air_store_info": {
            "air_store_id": ids,
            "air_genre_name": [f"Genre {n}" for n in rng.integers(1, 9, num_stores)],
            "air_area_name": [f"Area {n}" for n in rng.integers(1, 21, num_stores)],
            "latitude": rng.uniform(33, 44, num_stores),
            "longitude": rng.uniform(130, 144, num_stores),
        },
        "date_info": {
            "calendar_date": days,
            "day_of_week": days.day_name(),
            "holiday_flg": holiday.astype(int),
        },
        "sample_submission": {"id": submission_ids(future), "visitors": 0},
    }
    visits = grid[~is_future].sample(frac=0.85, random_state=rng)
    return {"air_visit_data": visits} | {name: pd.DataFrame(each) for name, each in columns.items()}


def submission_ids(rows: pd.DataFrame) -> pd.Series:
    return rows.air_store_id + "_" + rows.visit_date.dt.strftime("%Y-%m-%d")


def past_mean(rows: pd.DataFrame, by: list[str], width: int, lag: int) -> pd.Series:
    """The mean of the known labels among a group's last `width`, as it stood `lag` rows earlier."""
    groups = [rows[column] for column in by]
    windows = rows.label.groupby(groups).shift(lag).groupby(groups).rolling(width, min_periods=1)
    return windows.mean().droplevel(by)


def build_features(tables: Tables) -> pd.DataFrame:
    """One row for each store and day. `label` is missing where no visit is on record."""
    dates = tables["date_info"].sort_values("calendar_date")
    calendar = pd.DataFrame(
        {
            "visit_date": dates.calendar_date,
            "weekday": (dates.calendar_date.dt.day_of_week + 1) % 7 + 1,
            "day_of_month": dates.calendar_date.dt.day,
            "holiday": dates.holiday_flg,
            "holiday_tomorrow": dates.holiday_flg.shift(-1, fill_value=0),
        }
    )
    visits = tables["air_visit_data"]
    visits = visits[KEY].assign(label=np.log1p(visits.visitors))
    reserve = tables["air_reserve"]
    bookings = (
        reserve.assign(
            visit_date=reserve.visit_datetime.dt.normalize(),
            hours=(reserve.visit_datetime - reserve.reserve_datetime) / pd.Timedelta(hours=1),
        )
        .groupby(KEY, as_index=False)
        .agg(booked=("reserve_visitors", "sum"), hours_ahead=("hours", "mean"))
    )

    rows = calendar.merge(tables["air_store_info"], how="cross")
    rows = rows.merge(visits, on=KEY, how="left").merge(bookings, on=KEY, how="left")
    rows = rows.sort_values(KEY, ignore_index=True)
    for days in (7, 28, 365):
        rows[f"mean_{days}_days"] = past_mean(rows, ["air_store_id"], days, LAG_DAYS)
    for weeks in (4, 52):
        same_weekday = past_mean(rows, ["air_store_id", "weekday"], weeks, LAG_DAYS // 7)
        rows[f"weekday_mean_{weeks}_weeks"] = same_weekday
    return rows


def features(rows: pd.DataFrame) -> pd.DataFrame:
    """Genre and area go in as text."""
    return rows.drop(columns=[*KEY, "label"])


def report_automatic_mode(earlier: pd.DataFrame, recent: pd.DataFrame) -> None:
    """Fits with no parameters and with folds by time, and reports the error on the latest days."""
    model = lgb.auto(features(earlier), earlier.label, time=earlier.visit_date)
    print(model.summary())
    residuals = recent.label - model.predict(features(recent))
    print(f"With no tuning, the residuals' standard deviation is {residuals.std():.4f}")


def choose_rounds(earlier: pd.DataFrame, recent: pd.DataFrame) -> int:
    """Stops early on the latest days, and reports the error there."""
    model = lgb.train(
        PARAMS,
        lgb.Dataset(features(earlier), earlier.label),
        num_boost_round=1000,
        valid_sets=[lgb.Dataset(features(recent), recent.label)],
        valid_names=["recent"],
        callbacks=[lgb.early_stopping(20), lgb.log_evaluation(50)],
    )
    residuals = recent.label - model.predict(features(recent))
    print(f"Residual standard deviation: {residuals.std():.4f}")
    return model.best_iteration


def main() -> None:
    parser = argparse.ArgumentParser(description="Forecast restaurant visitors.")
    parser.add_argument("folder", nargs="?", type=Path, help="where the five tables are")
    parser.add_argument("--output", type=Path, default=Path(), help="where to write the results")
    options = parser.parse_args()
    if options.folder is None:
        print("No folder given: the tables are synthetic, and so is every figure below.")
        tables = synthetic_tables()
    else:
        tables = {name: read_table(options.folder, name) for name in TABLES}

    rows = build_features(tables)
    known = rows[rows.label.notna()]
    is_recent = known.visit_date > known.visit_date.max() - pd.Timedelta(days=VALIDATION_DAYS)
    earlier, recent = known[~is_recent], known[is_recent]
    rounds = choose_rounds(earlier, recent)
    report_automatic_mode(earlier, recent)
    model = lgb.train(PARAMS, lgb.Dataset(features(known), known.label), rounds)

    options.output.mkdir(parents=True, exist_ok=True)
    figure = Figure(figsize=(8, 5.5), layout="constrained")
    lgb.plot_importance(model, figure.add_subplot(), importance_type="gain")
    figure.savefig(options.output / "importance.png")

    submission = tables["sample_submission"][["id"]].copy()
    future = rows[rows.visit_date > known.visit_date.max()]
    wanted = future.set_index(submission_ids(future)).loc[submission["id"]]
    submission["visitors"] = np.expm1(model.predict(features(wanted))).clip(min=0)
    submission.to_csv(options.output / "submission.csv", index=False)
    print(f"Wrote importance.png and {len(wanted)} forecasts in submission.csv to {options.output}")


if __name__ == "__main__":
    main()
