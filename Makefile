PYTHON ?= python3
VENV ?= .venv
TEST_EXTRAS ?= test,parity
TEST_PINS ?=
PYTEST_ARGS ?=

BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip
LLAMA := $(shell grep -o 'llama-cpp-python==[0-9.]*' pyproject.toml)
# llama.cpp takes minutes to compile, and one build serves every checkout and every Python on a machine.
WHEELS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/navmcp-edge/wheels

.PHONY: demo test test-slow lint system

demo: $(VENV)/.sim
	$(BIN)/navmcp ask "Did I leave the TV on?" || [ $$? -eq 3 ]
	@echo "The report of this mission, to open in a browser:"
	@$(BIN)/navmcp report --out build/demo-report.html

test: $(VENV)/.test
	$(BIN)/python -m pytest --numprocesses=2 -m "not slow" $(PYTEST_ARGS)

test-slow: $(VENV)/.test
	$(BIN)/python -m pytest --numprocesses=2 -m slow $(PYTEST_ARGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

system:
	@$(PYTHON) tools/build/check_system.py

$(VENV)/.llama: pyproject.toml | system
	$(PYTHON) -m venv $(VENV)
	@echo "Installing llama.cpp. The first time on a machine it is compiled, which takes 5 to 10 minutes."
	CMAKE_ARGS="$$CMAKE_ARGS -DCMAKE_PROJECT_INCLUDE='$(CURDIR)/tools/build/no-llama-common.cmake'" \
	    $(PIP) wheel --no-deps --find-links "$(WHEELS)" --wheel-dir "$(WHEELS)" $(LLAMA)
	$(PIP) install --no-deps --no-index --find-links "$(WHEELS)" $(LLAMA)
	@touch $@

$(VENV)/.sim: $(VENV)/.llama
	$(PIP) install --editable '.[sim]'
	@touch $@

$(VENV)/.test: $(VENV)/.llama
	$(PIP) install --editable '.[$(TEST_EXTRAS)]' $(TEST_PINS)
	@touch $@

$(VENV)/.lint: $(VENV)/.llama
	$(PIP) install --editable '.[sim,lint]'
	@touch $@
