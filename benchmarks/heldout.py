"""The held-out score beside scikit-learn's cross-validated models, on the same folds.

python benchmarks/heldout.py [--only diabetes crime titanic noise] [--noise-sets N]
"""

import argparse
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from public_data import load
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LassoCV, LogisticRegressionCV, RidgeCV
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import bayesrank

FOLDS = 5


def titanic():
    frame = pd.read_csv(Path(os.environ["BAYESRANK_DATA"]) / "messy/titanic.csv")
    return frame[["Pclass", "Sex", "Age", "SibSp", "Parch", "Fare", "Embarked"]], frame["Survived"]


def peer_scores(X, y, folds):
    numbers, split = list(X.select_dtypes("number")), PredefinedSplit(folds)
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    if len(np.unique(y)) == 2:
        model = make_pipeline(encoder, LogisticRegressionCV(scoring="neg_log_loss"))
        chances = cross_val_predict(model, X, y, cv=split, method="predict_proba")
        return {"logistic": roc_auc_score(y, chances[:, 1])}
    models = {"lasso": LassoCV(), "ridge": RidgeCV(np.logspace(-3, 5, 50))}
    return {
        name: r2_score(y, cross_val_predict(make_pipeline(encoder, model), X, y, cv=split))
        for name, model in models.items()
    }


def main():
    names = ["diabetes", "crime", "titanic", "noise"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--noise-sets", type=int, default=5)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    for name in arguments.only:
        if name == "noise":
            for seed in range(arguments.noise_sets):
                rng = np.random.default_rng(seed)
                X, y = rng.normal(size=(50, 1000)), rng.normal(size=50)
                fit = bayesrank.rank(X, y, folds=FOLDS, rng=seed).fit
                print(f"noise {seed}: {fit.round(3).to_dict()}", flush=True)
            continue
        X, y = titanic() if name == "titanic" else load(name)
        folds = np.random.default_rng(0).permutation(len(X)) % FOLDS
        scores = {"bayesrank": bayesrank.rank(X, y, folds=folds, rng=0).fit["heldout"]}
        scores |= peer_scores(X, y, folds)
        print(f"{name}: " + ", ".join(f"{k} {v:.3f}" for k, v in scores.items()), flush=True)


if __name__ == "__main__":
    main()
