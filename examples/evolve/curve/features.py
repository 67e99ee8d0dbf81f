from typing import Any

import numpy as np


def features(x: Any) -> Any:
    # EVOLVE-BLOCK-START
    degree = 1
    columns = [x**power for power in range(degree + 1)]
    # EVOLVE-BLOCK-END
    return np.column_stack(columns)
