PYTHON ?= python3
RECIPE ?= nano-1
# The version that the published figures were measured with.
TORCH ?= torch==2.13.0
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: install demo publish baselines calibration test lint browser

install: .venv/installed

.venv/installed: pyproject.toml $(wildcard tasks/*.y*ml)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
# uv takes the CUDA build only where there is a driver. pip serves a machine that has only a mirror.
	UV_HTTP_RETRIES=0 $(BIN)/uv pip install --quiet --python $(BIN)/python --torch-backend auto \
	  $(TORCH) 2>/dev/null || $(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/lacuna tasks install
	touch $@

demo: install
	$(BIN)/python scripts/demo.py $(RECIPE)

publish: install
	@test -n "$(NAMESPACE)" || { echo "Name the Hub namespace: make publish NAMESPACE=..." >&2; exit 2; }
	$(BIN)/lacuna publish nano-1 --to $(NAMESPACE)/nano-1

# Many hours from nothing. It goes on from the stored figures, and ends by rewriting the
# docs' tables and plots, and the baselines that come with nano-1.
baselines: install
	$(BIN)/python scripts/baselines.py measure $(FLAGS)
	$(BIN)/python scripts/baselines.py pages
	$(BIN)/python scripts/baselines.py pretrained
	$(BIN)/python scripts/baselines.py capitals
	$(BIN)/python scripts/baselines.py pages

# Hours from nothing. It goes on from the stored figures, and ends by rewriting the docs' tables.
calibration: install
	$(BIN)/python scripts/calibrate.py --figures docs/calibration.json --page docs/calibration.md $(FLAGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The report's test needs Chromium. This installs it on Debian.
browser:
	@command -v chromium || command -v chromium-browser || \
	  { $(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq --no-install-recommends chromium; }

test: lint browser
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
