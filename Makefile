PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
TORCH := torch==2.16.0
PROJECTS := $(wildcard plugins/*/pyproject.toml) examples/go2/pyproject.toml deploy/pyproject.toml

.PHONY: run test install lint docs

run: install
	$(BIN)/skillkit train pick

test: install
	$(BIN)/skillkit doctor
	$(BIN)/pytest --numprocesses 2 --dist loadfile

install: .venv/installed

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy skillkit plugins/*/skillkit_* examples/*/skillkit_* deploy/skillkit_deploy
	$(BIN)/lint-imports

docs: install
	$(BIN)/mkdocs build --strict

.venv/installed: .python-version pyproject.toml $(PROJECTS)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
# PyPI's torch for Linux brings 3 GB of CUDA. Without a GPU, take a CPU build from wherever one is.
	@if [ "$$(uname)" = Linux ] && ! command -v nvidia-smi >/dev/null; then \
		$(BIN)/pip install --quiet "$(TORCH)+cpu" 2>/dev/null \
		|| $(BIN)/pip install --quiet "$(TORCH)" --index-url https://download.pytorch.org/whl/cpu \
		|| echo "No CPU build of torch was found, so PyPI's is used."; \
	fi
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python "$(TORCH)" -e ".[dev]" \
		$(addprefix -e ,$(dir $(PROJECTS)))
	touch $@
