PYTHON ?= python3

.PHONY: demo test lint

demo: .venv-demo/installed
	.venv-demo/bin/bayesrank demo

test: .venv-test/installed
	.venv-test/bin/pytest -n auto

lint: .venv-lint/installed
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	.venv-lint/bin/mypy
	.venv-lint/bin/lint-imports

EXTRAS_test = [test]
EXTRAS_lint = [lint]

.venv-%/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile --editable '.$(EXTRAS_$*)'
	touch $@
