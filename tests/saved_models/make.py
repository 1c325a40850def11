"""Save small models in the current format. Those already saved are never replaced."""

import pickle
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from helpers import ESTIMATORS, mixed_table, output, small

from sksparse_dnn._persistence import FORMAT_VERSION

if __name__ == "__main__":
    X, y = mixed_table()
    folder = Path(__file__).parent / f"v{FORMAT_VERSION}"
    folder.mkdir()
    for kind in ESTIMATORS:
        model = small(kind, categorical_features=[2])
        if "weight_sparsity" in model.get_params():
            model.set_params(weight_sparsity=0.9)
        (folder / f"{kind.__name__}.pkl").write_bytes(pickle.dumps(model.fit(X, y), 4))
        np.save(folder / f"{kind.__name__}.npy", output(model, X))
