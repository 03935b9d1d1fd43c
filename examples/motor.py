"""Prices motor insurance: claim frequency with exposure, calibration, reasons, drift and an export.

    python examples/motor.py [FILE] [--output FOLDER]

FILE holds freMTPL2freq, French motor third-party liability policies from Christophe Dutang and
Arthur Charpentier's CASdatasets, as .parquet or .csv. With no file, the script makes up synthetic
policies with the same columns. motor.R gives the same models.
"""

import argparse
import math
from pathlib import Path

import numpy as np
import pandas as pd

import leafwise as lgb

LABELS = ["Area", "VehBrand", "VehGas", "Region"]
FEATURES = ["VehPower", "VehAge", "DrivAge", "BonusMalus", "Density", *LABELS]
# The data has no amounts, so every claim is taken to cost this many euros.
CLAIM_COST = 2000
PARAMS = {
    "num_leaves": 15,
    "min_data_in_leaf": 200,
    # A worse record, or a busier town, must never lower the price.
    "monotone_constraints": {"BonusMalus": 1, "Density": 1},
    "early_stopping_rounds": 10,
    "verbosity": 0,
}


def synthetic_policies(count: int = 30_000) -> pd.DataFrame:
    ids = np.arange(1, count + 1)

    def draw(stream: int, levels: int) -> np.ndarray:
        """Whole numbers below `levels`, by arithmetic that R repeats exactly."""
        state = ids * 48271 + stream
        for _ in range(3):
            state = ((state % 67108859) ** 2 + stream) % 67108859
        return state % levels

    area, age = draw(1, 6), 18 + draw(2, 35) + draw(3, 35)
    bonus, exposure = np.maximum(50, 90 - age + draw(4, 60)), (1 + draw(5, 100)) / 100
    rate = bonus * bonus / 100_000 * (1 + area / 5) * (1 + (age < 28))
    chance = draw(6, 100_000) / 100_000 / (rate * exposure)
    columns = {
        "IDpol": ids,
        "ClaimNb": (chance < 1) * 1 + (chance < 0.05),
        "Exposure": exposure,
        "Area": np.array(list("ABCDEF"))[area],
        "VehPower": 4 + draw(7, 10),
        "VehAge": draw(8, 20),
        "DrivAge": age,
        "BonusMalus": bonus,
        "VehBrand": [f"B{1 + brand}" for brand in draw(9, 11)],
        "VehGas": np.array(["Diesel", "Regular"])[draw(10, 2)],
        "Density": (10 + draw(11, 30)) * 3**area,
        "Region": [f"R{11 + region}" for region in draw(12, 22)],
    }
    return pd.DataFrame(columns)


def prepare(raw: pd.DataFrame) -> pd.DataFrame:
    """Caps the counts and exposures that are likely to be errors, and adds the offset."""
    if lacking := {"IDpol", "ClaimNb", "Exposure", *FEATURES}.difference(raw.columns):
        raise SystemExit(f"the policies lack the columns {sorted(lacking)}")
    years = (raw["Exposure"] * 365).round().clip(1, 365) / 365
    return raw.astype(dict.fromkeys(LABELS, str)).assign(
        claims=raw["ClaimNb"].clip(upper=4),
        claimed=(raw["ClaimNb"] > 0).astype(int),
        offset=years.map(math.log),
    )


def fit(label: str, train: pd.DataFrame, valid: pd.DataFrame, **params: object) -> lgb.Booster:
    columns = [*FEATURES, label, "offset"]
    data, later = (
        lgb.Dataset(rows[columns], label, init_score="offset") for rows in (train, valid)
    )
    return lgb.train(PARAMS | params, data, 300, valid_sets=[later])


def main() -> None:
    parser = argparse.ArgumentParser(description="Price motor insurance policies.")
    parser.add_argument("file", type=Path, nargs="?", help="freMTPL2freq, as .parquet or .csv")
    parser.add_argument("--output", type=Path, default=Path(), help="where to write the results")
    options = parser.parse_args()
    if options.file is None:
        print("No file given: the policies are synthetic, and so is every figure below.")
        policies = prepare(synthetic_policies())
    else:
        read = pd.read_parquet if options.file.suffix == ".parquet" else pd.read_csv
        policies = prepare(read(options.file))
    part = np.arange(len(policies)) % 10
    train, valid = policies[part < 6], policies[part == 6]
    held_out, new = policies[(part == 7) | (part == 8)], policies[part == 9]

    # With the log of the exposure as an offset, the trees learn the claims in a year.
    frequency = fit("claims", train, valid, objective="poisson")
    expected = frequency.predict(new, init_score="offset")
    print(f"Actual over expected claims: {new['claims'].sum() / expected.sum():.3f}")

    # One calibration gives intervals at any coverage.
    frequency.calibrate(held_out, "claims", init_score="offset")
    for coverage in (0.97, 0.995):
        upper = frequency.predict_interval(new, coverage=coverage, init_score="offset")[:, 1]
        print(f"Share within the {coverage} interval: {(new['claims'] <= upper).mean():.3f}")

    # Class weights inflate the chance of a claim, and calibration brings it back.
    chance = fit("claimed", train, valid, objective="binary", is_unbalance=True, metric="auc")
    before = chance.predict(new, init_score="offset").mean()
    chance.calibrate(held_out, "claimed", init_score="offset")
    after = chance.predict(new, init_score="offset").mean()
    print(f"Chance of a claim: weighted {before:.3f}, calibrated {after:.3f}, ", end="")
    print(f"actual {new['claimed'].mean():.3f}")

    # A contribution is on the log scale, so its exponential is a factor on the price.
    prices = pd.DataFrame({"IDpol": new["IDpol"], "price": CLAIM_COST * frequency.predict(new)})
    dearest = np.argsort(-prices["price"].to_numpy(), kind="stable")[:3]
    reasons = frequency.explain(new.iloc[dearest], top=3)
    reasons["factor"] = np.exp(reasons["contribution"])
    print("\nThe dearest policies for a year, and why:")
    print(prices.iloc[dearest].to_string(index=False), reasons.to_string(index=False), sep="\n")

    campaign = new[new["DrivAge"] < 35].replace({"VehBrand": {"B2": "B99"}})
    print(f"\nLargest PSI among new policies: {frequency.drift(new)['psi'].max():.3f}")
    print("After a campaign for young drivers, and with a new brand:")
    print(frequency.drift(campaign).round(3).to_string(index=False))

    options.output.mkdir(parents=True, exist_ok=True)
    prices.to_csv(options.output / "prices.csv", index=False)
    frequency.save_model(options.output / "frequency.txt")
    chance.save_model(options.output / "chance.txt")
    frequency.export(options.output / "frequency.sql", table="policies", dialect="sqlite")
    print(f"\nWrote prices.csv, both models and frequency.sql to {options.output}")


if __name__ == "__main__":
    main()
