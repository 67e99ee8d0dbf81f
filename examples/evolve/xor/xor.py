"""The XOR problem: no straight line separates the two classes, so a linear model gets half of them right."""

import numpy as np

X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
y = np.array([0, 1, 1, 0])
np.random.seed(0)

# CO_DATASCIENTIST_BLOCK_START
from sklearn.linear_model import LogisticRegression

model = LogisticRegression()
# CO_DATASCIENTIST_BLOCK_END

print(f"KPI: {(model.fit(X, y).predict(X) == y).mean():.4f}")
