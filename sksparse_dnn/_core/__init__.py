"""The numerical core: NumPy and SciPy only, with no knowledge of estimators.

Everything here works on a *stack* of K networks, held on the leading axis of every
array. Activations have the shape ``(K, units, rows)``, which makes sums over units
and per-unit offsets run along contiguous memory. Input that all members share has
the shape ``(columns, rows)``, and may be a SciPy sparse array.

Overflow is how divergence shows, so callers run the core under
``np.errstate(all="ignore")`` and look at the results.
"""
