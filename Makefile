# Each target first creates the environment that it needs, in .venv.
PYTHON ?= $(shell for python in python3 python3.14 python3.15; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null \
	&& echo $$python && break; done)
VENV ?= .venv
BIN = $(VENV)/bin
export PYTHONPATH := $(CURDIR)
ONE_THREAD = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: demo test test-pretrained test-browser export docs papers lab bench accuracy

demo: $(VENV)/.has-library
	$(BIN)/python -m manifold_dr

test: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(ONE_THREAD) MPLBACKEND=agg $(BIN)/pytest -q -n auto --maxprocesses 8

# Installs PyTorch, and downloads the pretrained model.
test-pretrained: $(VENV)/.has-dev $(VENV)/.has-pretrained
	MPLBACKEND=agg $(BIN)/pytest -q -m pretrained tests

# Needs chromium on the PATH.
test-browser: $(VENV)/.has-dev $(VENV)/.has-notebooks $(VENV)/.has-browser
	$(BIN)/pytest -q -m browser tests

# Regenerates the modules, the README and docs/ from the notebooks.
export: $(VENV)/.has-dev
	$(BIN)/ruff format -q .
	$(BIN)/nbdev-export
	$(BIN)/python -m tools.pages

# Writes docs/site. Needs npm, and Quarto or micromamba.
docs: $(VENV)/.has-dev $(VENV)/.has-notebooks $(VENV)/.has-pretrained
	$(BIN)/python -m tools.site

lab: $(VENV)/.has-notebooks
	$(BIN)/jupyter lab nbs

# These three rewrite the CSV files and their tables, and need MANIFOLD_DR_DATA.
# PAGE=nmf limits one of them to the notebooks whose file name contains "nmf".
select_pages = $(or \
	$(strip $(foreach page,$(wildcard $(1)),$(if $(findstring $(or $(PAGE),.),$(notdir $(page))),$(page)))), \
	$(error PAGE=$(PAGE) matches none of $(notdir $(wildcard $(1)))))

papers: $(VENV)/.has-dev
	MPLBACKEND=agg $(BIN)/python -m tools.measure $(call select_pages,nbs/papers/*.ipynb)
	$(BIN)/python -m tools.pages

# A forced OpenBLAS core type would time the wrong kernels.
bench: $(VENV)/.has-dev $(VENV)/.has-bench $(VENV)/.has-pretrained $(VENV)/.has-notebooks $(VENV)/.has-browser
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m tools.measure $(call select_pages,nbs/*/*speed.ipynb)
	$(BIN)/python -m tools.pages

accuracy: $(VENV)/.has-dev $(VENV)/.has-bench $(VENV)/.has-pretrained
	$(BIN)/python -m tools.measure $(call select_pages,nbs/benchmarks/*accuracy.ipynb)
	$(BIN)/python -m tools.pages

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "manifold_dr needs Python 3.14 or later." >&2; exit 1; }
	$(PYTHON) -m venv --clear $(VENV)

$(VENV)/.has-library: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[$*]'
	@touch $@ $(VENV)/.has-library
