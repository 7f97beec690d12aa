"""Rebuild the bundled tables from UCI's files.

python tools/bundle_data.py adult.data adult.test german.data
"""

import argparse
import hashlib
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

BUNDLED = Path(__file__).parents[1] / "fairsynth_edu" / "_files" / "bundled"

SHA256 = {
    "adult_train": "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
    "adult_test": "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
    "german": "b21f3d81db8071257d5ff1deaeba1fd4303b62712e6fcc9715c7a86202cb5871",
}

ADULT_COLUMNS = [
    *("age", "workclass", "fnlwgt", "education", "education_num", "marital_status"),
    *("occupation", "relationship", "race", "sex", "capital_gain", "capital_loss"),
    *("hours_per_week", "native_country", "income"),
]

# For each column, its labels in the order of its sorted codes, with the meanings that
# Grömping (2019) established. None marks a true number.
GERMAN_COLUMNS = {
    "checking_account": "no account|overdrawn|under 200 DM|200 DM or more, or salary paid in",
    "duration_months": None,
    "credit_history": "past delays|critical account|none or all repaid|repaying on time"
    "|all repaid at this bank",
    "purpose": "other|new car|business|used car|furniture|radio or television|appliances"
    "|repairs|vacation|retraining",  # A410, business, sorts after A41
    "amount": None,
    "savings": "none or unknown|under 100 DM|100 to 499 DM|500 to 999 DM|1000 DM or more",
    "employed_for": "unemployed|under 1 year|1 to 3 years|4 to 6 years|7 years or more",
    "installment_share": "35% or more|25% to 34%|20% to 24%|under 20%",
    "personal_status": "divorced or separated man|single man or non-single woman"
    "|married or widowed man|single woman",
    "other_debtors": "nobody|co-applicant|guarantor",
    "resident_for": "under 1 year|1 to 3 years|4 to 6 years|7 years or more",
    "property": "none or unknown|car or other|savings contract or life insurance|real estate",
    "age": None,
    "other_installments": "bank|stores|no other",
    "housing": "free|rented|owned",
    "credits_at_bank": "one|two or three|four or five|six or more",
    "job": "unemployed or unskilled non-resident|unskilled resident|skilled"
    "|manager or self-employed",
    "dependants": "up to two|three or more",
    "telephone": "no|yes",
    "foreign_worker": "no|yes",
    "credit_risk": "good|bad",
}


def adult(path: Path) -> pd.DataFrame:
    table = pd.read_csv(
        path, names=ADULT_COLUMNS, skipinitialspace=True, na_values="?", comment="|"
    )
    return table.assign(income=table["income"].str.rstrip("."))


def german(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, names=list(GERMAN_COLUMNS), sep=" ")
    for name, labels in GERMAN_COLUMNS.items():
        if labels:
            codes = sorted(table[name].unique())
            table[name] = table[name].map(dict(zip(codes, labels.split("|"), strict=True)))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in SHA256:
        parser.add_argument(name, type=Path)
    paths = vars(parser.parse_args())
    for name, path in paths.items():
        if hashlib.sha256(path.read_bytes()).hexdigest() != SHA256[name]:
            parser.error(f"{path} is not UCI's file: its SHA-256 should be {SHA256[name]}")

    credit = german(paths["german"])
    train, test = train_test_split(
        credit, test_size=0.3, stratify=credit["credit_risk"], random_state=0
    )
    tables = {
        "adult_train": adult(paths["adult_train"]),
        "adult_test": adult(paths["adult_test"]),
        "german_credit_train": train.sort_index(),
        "german_credit_test": test.sort_index(),
    }
    for name, table in tables.items():
        table.to_csv(
            BUNDLED / f"{name}.csv.gz", index=False, compression={"method": "gzip", "mtime": 0}
        )


if __name__ == "__main__":
    main()
