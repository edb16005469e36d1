PYTHON ?= python3
BIN := .venv/bin
BIOME := .venv/node_modules/.bin/biome
BUILD_INPUTS := pyproject.toml setup.py $(wildcard sklearn_ssom/_kernels/*.p[xy][dix])

.PHONY: demo test lint doc sanitize minimums benchmark

demo: .venv/has-plot
	$(BIN)/python examples/cluster_genomes.py report.html

test: .venv/has-dev
	$(BIN)/python -m pytest

lint: .venv/has-dev $(BIOME)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIOME) ci --error-on-warnings

doc: .venv/has-dev
	$(BIN)/python -m sphinx --fail-on-warning --quiet doc doc/_build

# Runs the kernels' tests on a copy built with AddressSanitizer and UBSan. It needs GCC on Linux.
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
sanitize: .venv/has-dev
	rm -rf build/sanitize && mkdir -p build/sanitize
	git ls-files | tar --create --files-from=- | tar --extract --directory=build/sanitize
	cd build/sanitize && CFLAGS="$(SANITIZERS)" LDFLAGS="$(SANITIZERS)" \
		../../$(BIN)/python -m pip install --quiet --no-deps --target=site .
	cd build/sanitize && rm -r sklearn_ssom && for variant in baseline avx2 avx512; do \
		SKLEARN_SSOM_SIMD=$$variant PYTHONPATH=site ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
		../../$(BIN)/python -m pytest --capture=sys tests/test_memory_safety.py tests/_kernels \
		tests/hmm/test_families.py tests/cluster/test_links.py || exit; \
	done

# Builds and tests the sdist with each package at the oldest version that pyproject.toml allows.
# TESTS names the tests to run, by default all.
OLDEST := $(CURDIR)/build/minimums
minimums:
	rm -rf $(OLDEST)/sdist *.egg-info && mkdir -p $(OLDEST)/sdist
	sed -E 's/\[[a-z]+\]//' pyproject.toml | grep -oE '[a-z][a-z-]*>=[0-9.]+' | sed 's/>=/==/' \
		> $(OLDEST)/pins.txt
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/pip install --quiet --constraint $(OLDEST)/pins.txt build cython setuptools
	$(OLDEST)/bin/python -m build --sdist --no-isolation --outdir $(OLDEST)/sdist > $(OLDEST)/log
	cd $(OLDEST)/sdist && tar --extract --strip-components=1 --file *.tar.gz && \
		../bin/pip install --quiet --constraint ../pins.txt --no-build-isolation --editable ".[test]" && \
		../bin/python -m pytest $(TESTS)

benchmark: .venv/has-benchmark
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

# It checks the pages' scripts and style sheet, and needs npm on the path.
$(BIOME): | $(BIN)/python
	npm install --prefix .venv --no-save --no-audit --no-fund --loglevel=error @biomejs/biome@2.6.12

# Build the package in place, with the extra that the target names.
.venv/has-%: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
