PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo test lint clean

install: .venv/.installed

.venv/.installed: setup.py .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --no-compile --editable '.[serve,video]'
	@# On all cores, where pip would use one. Some packages hold files that are not meant to compile.
	$(BIN)/python -W ignore -m compileall -qq -j0 .venv/lib vegan_tf || true
	touch $@

# pysodmetrics, the tests' reference for the metrics, pins libraries that TensorFlow cannot live with.
.venv/.dev: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[dev,grabcut,heic,litert,serve,video]'
	$(BIN)/pip install --quiet --no-deps pysodmetrics==1.6.2
	touch $@

demo: install
	$(BIN)/python -m vegan_tf.cli.demo --output_dir=demo

# Each worker has one core, so further threads would only spin.
test: .venv/.dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=loadgroup

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

clean:
	rm -rf .venv build *.egg-info
