# Each target sets up its own environment, and needs only Python 3.11 or newer.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint model benchmark acceptance

demo: $(VENV)/.product
	$(BIN)/wheelset demo

test: $(VENV)/.tools
	$(BIN)/pytest -n 2 -ra $(ARGS)

lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# make model DATA=FOLDER rebuilds the shipped model from the public photos.
model: $(VENV)/.product
	$(BIN)/wheelset train --public-data "$(or $(DATA),$(error name the photos with DATA=FOLDER))" --out lane_app/models/wheels.model

# make benchmark DATA=FOLDER PEERS=FOLDER. OpenCV 5 has no cascade classifier, so the peer gets its own environment.
benchmark: $(VENV)/.product $(VENV)-peer/.ready
	$(BIN)/python -m benchmarks.speed "$(DATA)" "$(PEERS)" --peer-python $(VENV)-peer/bin/python $(ARGS)

# make acceptance DATA=FOLDER counts all the simulated and the pasted traffic, and calibrates six mountings.
acceptance: $(VENV)/.product
	$(BIN)/python -m benchmarks.counting "$(DATA)" $(ARGS)
	$(BIN)/python -m benchmarks.pasted "$(DATA)"
	$(BIN)/python -m benchmarks.mountings

$(VENV)-peer/.ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check 'opencv-python-headless<5'
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) and sys.maxsize > 2**32 else \
	"Wheelset needs a 64-bit Python 3.11 or newer; name one with make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.tools: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/.product
