"""Tells three wines apart by 13 measurements, whose scales differ widely. The KPI is cross-validated accuracy."""

import sys

import numpy as np
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score, train_test_split

np.random.seed(0)

# CO_DATASCIENTIST_BLOCK_START
from sklearn.neighbors import KNeighborsClassifier

model = KNeighborsClassifier(n_neighbors=25)
# CO_DATASCIENTIST_BLOCK_END

X, X_held, y, y_held = train_test_split(*load_wine(return_X_y=True), random_state=0)
score = model.fit(X, y).score(X_held, y_held) if "--holdout" in sys.argv else cross_val_score(model, X, y).mean()
print(f"KPI: {score:.4f}")
