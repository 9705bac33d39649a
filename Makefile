PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
ALONE := tests/hardware_sim/test_supervisor.py

.PHONY: setup demo test lint notebooks

setup: $(INSTALLED)

demo: setup
	$(BIN)/neurofc demo

# The supervisor's tests look for anything that Lava leaves on the machine, so they run alone.
test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --ignore $(ALONE)
	$(BIN)/pytest $(ALONE)

notebooks: setup
	OMP_NUM_THREADS=1 $(BIN)/python notebooks/execute.py notebooks/*.ipynb

# mypy does not follow setuptools' package-dir table, so it gets a copy of the source in the installed shape.
lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed && mkdir -p build/typed
	cp -R neurofc build/typed/ && cp -R export hardware_sim build/typed/neurofc/
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache neurofc

# Lava's metadata asks for Python 3.10 and torch 2.3, so it goes in last and unchecked: see docs/lava.md.
# So does NeuroBench, a test oracle, whose data loaders would bring much that the tests do not use.
$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-warn-conflicts --constraint constraints.txt --editable ".[lava,ray,dev]"
	$(BIN)/pip install --quiet --constraint constraints.txt --no-deps --ignore-requires-python lava-nc lava-dl neurobench
	touch $@
