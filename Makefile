PYTHON ?= python3

.PHONY: demo test quick long bounds lint lowest

demo: .venv-demo/installed
	.venv-demo/bin/bayesrank demo

test: .venv-test/installed
	.venv-test/bin/pytest -n auto -m "not long"

quick: .venv-test/installed
	.venv-test/bin/pytest -n auto -m "not slow and not long"

long: .venv-test/installed
	.venv-test/bin/pytest -n auto -m long

bounds: .venv-test/installed
	BAYESRANK_CHECK_BOUNDS=1 .venv-test/bin/pytest -n auto tests/samplers/test_calibration.py \
		tests/samplers/test_random_effects.py tests/families/test_study_families.py

lint: .venv-lint/installed
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	.venv-lint/bin/mypy
	.venv-lint/bin/lint-imports

# The lowest version of every dependency that pyproject.toml allows, on the tests that lean on them.
LOWEST_TESTS ?= tests/tables tests/cli tests/features tests/design tests/api tests/results \
	tests/test_selector.py

lowest: .venv-lowest/installed
	.venv-lowest/bin/pytest $(LOWEST_TESTS)

.venv-lowest/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(@D)
	grep -vE '^(requires|test) ' $< | grep -oE '[][a-z0-9,-]+>=[0-9.]+' \
		| sed -e 's/\[.*\]//' -e 's/>=/==/' > $(@D)/pins.txt
	$(@D)/bin/pip install --quiet --disable-pip-version-check \
		--constraint $(@D)/pins.txt --editable '.[all]' hypothesis polars pytest
	touch $@

EXTRAS_test = [test]
EXTRAS_lint = [lint]

.venv-%/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --editable '.$(EXTRAS_$*)'
	touch $@
