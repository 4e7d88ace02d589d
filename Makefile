PYTHON ?= python3
RECIPE ?= nano-2
# The version that the published figures were measured with.
TORCH ?= torch==2.13.0
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

# The demo takes a named release as it comes, and builds any other recipe first.
NAMED := nano-1 nano-2 smol-1
OUT ?= out
DEMO := $(OUT)/demo-$(RECIPE)
RELEASE := $(if $(filter $(NAMED),$(RECIPE)),$(RECIPE),$(OUT)/$(RECIPE))
BUILT := $(if $(filter $(NAMED),$(RECIPE)),,$(RELEASE)/data/manifest.json)
# Each worker has one core, and keeps the memory that it frees for its next tensors.
PYTEST := OMP_NUM_THREADS=1 MALLOC_TRIM_THRESHOLD_=1073741824 MALLOC_MMAP_THRESHOLD_=33554432 \
  $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: install demo publish baselines calibration check test lint programs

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

# Two models are made at once, each on one core. Whatever an earlier run made is reused.
demo: install
	OMP_NUM_THREADS=1 $(MAKE) --no-print-directory --jobs 2 --output-sync $(DEMO)/comparison

.PRECIOUS: $(OUT)/%/data/manifest.json
$(OUT)/%/data/manifest.json:
	$(BIN)/lacuna build $* --out $(OUT)/$*

$(DEMO)/%-scores: | $(BUILT)
	test -d $(DEMO)/$* || $(BIN)/lacuna unlearn $* --release $(RELEASE) $(SETTINGS) --out $(DEMO)/$*
	$(BIN)/lacuna score $(DEMO)/$* --out $@

$(DEMO)/comparison: $(DEMO)/graddiff-scores $(DEMO)/oracle-scores
	$(BIN)/lacuna compare $^ --out $@

publish: install
	@test -n "$(NAMESPACE)" || { echo "Name the Hub namespace: make publish NAMESPACE=..." >&2; exit 2; }
	$(BIN)/lacuna publish nano-2 --to $(NAMESPACE)/nano-2

# Many hours from nothing. It goes on from the stored figures, and ends by rewriting the
# docs' tables and plots, and any baselines that come with the package.
baselines: install
	$(BIN)/python scripts/baselines.py measure $(FLAGS)
	$(BIN)/python scripts/baselines.py measure smol-1
	$(BIN)/python scripts/baselines.py capitals
	$(BIN)/python scripts/baselines.py pages

# Hours from nothing. It goes on from the stored figures, and ends by rewriting the docs' tables.
calibration: install
	$(BIN)/python scripts/calibrate.py --figures docs/calibration.json --page docs/calibration.md $(FLAGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2

# The report's test needs Chromium, and the comparison's needs LaTeX. This installs them on Debian.
APT = { $(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq --no-install-recommends $(1); }
programs:
	@command -v chromium || command -v chromium-browser || $(call APT,chromium)
	@command -v pdflatex && command -v pdftotext || $(call APT,texlive-latex-recommended poppler-utils)

check: lint
	$(PYTEST) -m "not slow"

test: lint programs
	$(PYTEST)
