# Each target makes the virtual environment that it needs.
PYTHON ?= python3
BENCHMARKS := speed raw tabular ablation mnist rbm pruning reading explain claims search scale export

.PHONY: demo test test-oldest test-install lint doc benchmarks clean

demo: .venv-demo/ready
	.venv-demo/bin/python examples/demo.py

test: .venv/ready
	.venv/bin/pytest -q -n auto --maxprocesses 4

# The same tests, on the lowest versions that pyproject.toml allows. They compile from an
# empty cache, with a check of every index that a kernel uses.
test-oldest: export NUMBA_BOUNDSCHECK = 1
test-oldest: export NUMBA_CACHE_DIR = $(CURDIR)/.venv-oldest/numba-cache
test-oldest: .venv-oldest/ready
	rm -rf "$$NUMBA_CACHE_DIR"
	.venv-oldest/bin/pytest -q -n auto --maxprocesses 4

# The README's example, installed from a wheel and from a git URL.
test-install:
	PYTHON=$(PYTHON) bash .ci/test-install

lint: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

doc: .venv/ready
	.venv/bin/sphinx-build -q -W --keep-going doc doc/_build/html

# Rewrites doc/results. It takes hours, and needs an idle machine. Each script also
# runs single sections, as in `python benchmarks/raw.py errors`.
benchmarks: .venv-benchmark/ready
	for name in $(BENCHMARKS); do .venv-benchmark/bin/python benchmarks/$$name.py || exit; done

clean:
	rm -rf .venv .venv-* build doc/_build doc/auto_examples doc/generated

.venv/ready: PACKAGES = -e ".[test,lint,doc]"
.venv-demo/ready: PACKAGES = -e .
.venv-benchmark/ready: PACKAGES = -e ".[benchmark]"
.venv-oldest/ready: PACKAGES = -e ".[test]" $(shell $(PYTHON) .ci/oldest.py)

%/ready: pyproject.toml
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install -q $(PACKAGES)
	touch $@
