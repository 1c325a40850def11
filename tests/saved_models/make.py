"""Save small models: ``make.py 2`` writes v2. Those already saved are never replaced.

Run it with the release that writes that format.
"""

import pickle
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from saved_models.cases import CASES, attributes, outputs

if __name__ == "__main__":
    folder = Path(__file__).parent / f"v{int(sys.argv[1])}"
    folder.mkdir(exist_ok=True)
    for name, case in CASES.items():
        if (path := folder / f"{name}.pkl").exists():
            continue
        model = case.fit()
        np.savez_compressed(
            path.with_suffix(".npz"),
            **outputs(model, case.data().queries),
            **attributes(model),
        )
        path.write_bytes(pickle.dumps(model, 4))
