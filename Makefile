PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# As in the `mvweb` command, idle BLAS threads must not spin.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

.PHONY: demo install test test-long lint

demo: install
	@echo "The demo downloads the encoder (1.5 GB), the detector (0.6 GB) and the Grocery Store Dataset (about 130 MB), once."
	$(BIN)/mvweb demo $(if $(FROM),--from "$(FROM)")
	$(BIN)/mvweb serve

install: .venv/installed

.venv/installed: pyproject.toml .python-version
	@echo "Installing into .venv: about 1 GB to download, and 4 GB on disk."
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable ".[dev,scale]"
	touch $@

test: install
	$(PYTEST)

test-long: install
	MVWEB_TEST_LONG=1 $(PYTEST) tests/system/test_chaos.py tests/system/test_scale.py tests/system/test_guards.py \
		tests/mvweb/test_against_model.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
