LOGDIR ?= examples
PYTHON ?= python3
BIN = .venv/bin
BUNDLE = tb_modelview/server/static/index.js
# Other Pythons, for the tests and tables that need them.
export PATH := $(PATH)$(shell for bin in "$$(pyenv root 2>/dev/null)"/versions/*/bin; do printf ':%s' "$$bin"; done)

.PHONY: demo test lint frontend browser benchmarks

demo: .venv-demo/installed $(BUNDLE)
	.venv-demo/bin/tb-modelview serve "$(LOGDIR)"

test: lint browser
	cd frontend && npm test --silent
	$(BIN)/pytest -n auto --dist loadfile --no-loadscope-reorder --max-worker-restart 0 -q $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd frontend && npm run --silent check

benchmarks: .venv/installed browser
	$(BIN)/python -m benchmarks.run $(ARGS)

frontend: $(BUNDLE)

browser:
	@command -v chromium >/dev/null || { \
	  sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
	  $$sudo apt-get update && $$sudo apt-get install -y --no-install-recommends chromium fonts-dejavu-core; }

frontend/node_modules/.package-lock.json: frontend/package-lock.json
	@command -v npm >/dev/null || { echo "Building the tab needs Node.js 20 or later." >&2; exit 1; }
	cd frontend && npm ci

$(BUNDLE): frontend/node_modules/.package-lock.json frontend/build.js $(shell find frontend/src -type f ! -name '*.test.ts')
	cd frontend && npm run --silent build

.venv/installed: GROUPS = --group dev
.venv/installed .venv-demo/installed: pyproject.toml | $(BUNDLE)
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet uv
	$(@D)/bin/uv pip install --quiet --compile-bytecode -p $(@D) -e . $(GROUPS)
	touch $@
