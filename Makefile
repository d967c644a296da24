# Short names for `python3 scripts/run.py TASK`, which also works where there is no make. ARGS is passed on to the task.
PYTHON ?= python3
TASK = @$(PYTHON) scripts/run.py $@ $(ARGS)

.PHONY: demo test lint format bench sweep check-platforms check-lowest check-install clean

demo:
	$(TASK)

test:
	$(TASK)

lint:
	$(TASK)

format:
	$(TASK)

bench:
	$(TASK)

sweep:
	$(TASK)

check-platforms:
	$(TASK)

check-lowest:
	$(PYTHON) scripts/check_lowest.py $(ARGS)

check-install:
	$(PYTHON) scripts/check_install.py

clean:
	rm -rf .venv-demo .venv-dev .venv-bench build dist .pytest_cache .mypy_cache .ruff_cache .hypothesis .import_linter_cache
