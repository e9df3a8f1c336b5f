PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test soak bench proto settings compose

demo: .venv/gradwire  ## compare the six frameworks on synthetic flows
	$(BIN)/gradwire compare

test: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 3 --dist loadgroup

soak: .venv/dev  ## the long tests: about half an hour
	$(BIN)/pytest -m soak --numprocesses 3

bench: .venv/bench  ## about an hour; PARTS="versus_flower scaling" runs only those
	$(BIN)/python benchmarks/run_all.py $(PARTS)

proto: .venv/dev  ## after a change to a .proto file
	$(BIN)/python -m grpc_tools.protoc -Iproto --python_out=proto --pyi_out=proto proto/*/*.proto

settings: .venv/dev  ## after a change to the settings
	$(BIN)/python docs/settings_page.py > docs/settings.md

compose: .venv/gradwire  ## after a change to the Compose file's generator, or to the version
	$(BIN)/gradwire export compose > docker-compose.yml

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/gradwire: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/dev .venv/bench: .venv/%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	@touch $@
