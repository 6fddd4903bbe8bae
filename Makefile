PYTHON ?= python3
# The newest releases that were tried. Set NPM_CLIENTS to the names with @latest to try today's.
NPM_CLIENTS ?= @openai/codex@0.177.4 @anthropic-ai/claude-code@2.1.358 husky@9.1.7 lefthook@2.2.2
CONDA_CLIENTS := actionlint git-lfs mise
# Where the benchmarks on public history keep their clones, as <owner>+<name>/repo.
CLONES ?= .tools/clones
BIN := .venv/bin
# Without .pyc files, each of pytest's processes would compile every test anew.
PYTEST := PYTHONDONTWRITEBYTECODE= PATH="$$PATH:$(CURDIR)/.tools/conda/bin" $(BIN)/pytest -q -n auto --dist worksteal

.PHONY: test test-slow lint demo bench eval gate-recall reference clients

test: lint clients
	$(PYTEST) -m 'not slow'

test-slow: .venv/installed-dev clients
	$(PYTEST) -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

demo: .venv/installed-codex
	@$(BIN)/python -m scripts.demo $(if $(filter 1,$(SCRIPTED)),--scripted)

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ONLY)

# It asks before it spends. EVAL takes more options, such as EVAL="--baseline --format markdown".
eval: .venv/installed-codex
	@$(BIN)/python -m benchmarks.clones benchmarks/regressions.tsv "$(CLONES)"
	@$(BIN)/crossreview eval --cases benchmarks/regressions.tsv --clones "$(CLONES)" $(EVAL)

gate-recall: .venv/installed-dev
	for cases in benchmarks/gate_cases*.tsv; do \
		echo "$$cases" && \
		$(BIN)/python -m benchmarks.clones $$cases "$(CLONES)" && \
		$(BIN)/python benchmarks/gate_recall.py $$cases "$(CLONES)" || exit; \
	done

reference: .venv/installed-dev
	$(BIN)/python scripts/reference.py
	$(BIN)/python -m scripts.picture

# CI=true keeps lefthook from installing its own hooks in this checkout.
# Without npm or micromamba, the tests that need these programs are skipped, and say so.
clients:
	@if command -v npm >/dev/null && [ "$$(cat .tools/clients 2>/dev/null)" != "$(NPM_CLIENTS)" ]; then \
		mkdir -p .tools && CI=true npm install --prefix .tools --no-fund --no-audit --loglevel=error $(NPM_CLIENTS) && \
		echo "$(NPM_CLIENTS)" > .tools/clients; \
	fi
	@if command -v micromamba >/dev/null && [ "$$(cat .tools/conda/clients 2>/dev/null)" != "$(CONDA_CLIENTS)" ]; then \
		micromamba create --quiet --yes --prefix "$(CURDIR)/.tools/conda" --override-channels --channel conda-forge \
			$(CONDA_CLIENTS) && \
		echo "$(CONDA_CLIENTS)" > .tools/conda/clients; \
	fi

.venv/installed-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@
