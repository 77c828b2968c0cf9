# h5py and onnxruntime have no builds for a later Python than this one.
PYTHON ?= python$(shell cat .python-version)
BIN = .venv/bin

.PHONY: install run test test-k2 test-kaldi test-package wheel lint speed bench

install: .venv/.installed

.venv/.installed: setup.cfg constraints.txt .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[recipes,cluster,dev]'
	touch $@

run: install
	recipes/jnas/run.sh $(ARGS)

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

.venv-k2/.installed: local/install_k2.sh constraints.txt
	local/install_k2.sh .venv-k2
	touch $@

test-k2: .venv-k2/.installed
	.venv-k2/bin/python -m pytest --noconftest -p no:cacheprovider tests/k2

.venv-kaldi/.installed: local/install_kaldi.sh
	local/install_kaldi.sh .venv-kaldi
	touch $@

test-kaldi: install .venv-kaldi/.installed
	PATH="$(CURDIR)/.venv-kaldi/bin:$$PATH" OMP_NUM_THREADS=1 $(BIN)/pytest tests/kaldi $(ARGS)

test-package: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 tests/package $(ARGS)

wheel: install
	rm -rf build
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

speed: install
	$(BIN)/python benchmarks/speed.py $(ARGS)

bench: install
	$(BIN)/python benchmarks/errors.py $(ARGS)
	$(BIN)/python benchmarks/chain_speed.py $(ARGS)
