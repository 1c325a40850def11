# Each target makes the virtual environment that it needs.
PYTHON ?= python3
# pyenv's shims offer only the version in .python-version, unless they are told otherwise.
PYTHON_3_15 ?= PYENV_VERSION=3.15 python3.15
BENCHMARKS := speed raw tabular ablation mnist rbm pruning reading explain claims search scale export

.PHONY: demo test test-3.15 test-install lint doc benchmarks clean

demo: .venv-demo/ready
	.venv-demo/bin/python examples/demo.py

test: .venv/ready
	.venv/bin/pytest -q -n auto --maxprocesses 4

# The same tests on Python 3.15. They compile from an empty cache, with a check of every
# index that a kernel uses.
test-3.15: export NUMBA_BOUNDSCHECK = 1
test-3.15: export NUMBA_CACHE_DIR = $(CURDIR)/.venv-3.15/numba-cache
test-3.15: .venv-3.15/ready
	rm -rf "$$NUMBA_CACHE_DIR"
	.venv-3.15/bin/pytest -q -n auto --maxprocesses 4

# The README's example, installed on Python 3.15 from a wheel and from a git URL.
test-install:
	$(PYTHON_3_15) -m venv --clear .venv-install
	bash .ci/test-install .venv-install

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
.venv-3.15/ready: PACKAGES = -e ".[test]"
.venv-3.15/ready: override PYTHON = $(PYTHON_3_15)

%/ready: pyproject.toml
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install -q $(PACKAGES)
	touch $@
