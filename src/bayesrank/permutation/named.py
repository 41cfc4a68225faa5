"""The ready-made models."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayesrank.permutation.text import with_indicators

NAMED = ("boosting", "forest", "linear")
#: Of scikit-learn. The user's own are for the user's own models.
SETTINGS = {"enable_metadata_routing": False, "transform_output": "default"}


def named_model(name: str, X: pd.DataFrame, has_classes: bool) -> Any:
    kind = "Classifier" if has_classes else "Regressor"
    if name == "boosting":
        leaf = int(np.clip(len(X) // 20, 2, 20))
        model = getattr(ensemble, f"HistGradientBoosting{kind}")(
            learning_rate=0.06, min_samples_leaf=leaf, max_depth=4, max_iter=150
        )
    elif name == "forest":
        model = getattr(ensemble, f"RandomForest{kind}")(min_samples_leaf=3)
    else:
        last = (
            linear_model.LogisticRegression(max_iter=1000)
            if has_classes
            else linear_model.RidgeCV(np.logspace(-2, 5, 15))
        )
        model = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler(), last)
    return with_indicators(model, X)
