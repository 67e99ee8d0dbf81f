"""Fits a wavy curve with ridge regression. The KPI is R squared on points that were left out."""

import numpy as np
from features import features
from fitting import penalty

random = np.random.default_rng(0)
x = random.uniform(-3, 3, 400)
y = x**2 / 3 + np.sin(2 * x) + random.normal(0, 0.1, 400)
table = features(x)
weights = np.linalg.solve(table[:300].T @ table[:300] + penalty * np.eye(table.shape[1]), table[:300].T @ y[:300])
print(f"KPI: {1 - np.mean((table[300:] @ weights - y[300:]) ** 2) / np.var(y[300:]):.4f}")
