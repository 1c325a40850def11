"""The numerical core: NumPy, SciPy and Numba only, with no knowledge of estimators.

It trains one network at a time, in compiled code that releases the GIL. Matrices have
one row per sample, and a network's weights have one row per input.
"""
