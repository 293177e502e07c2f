PYTHON ?= python3
WORKERS ?= 2
BIN := .venv/bin
TOOLS := .tools/bin
ENGINE := $(shell find service/askless_service/engine -name '*.py')

.PHONY: install serve test lint protos check-install check-versions check-partitions

install: .venv/installed .venv/kernels-current

serve: install
	@echo 'For the askless command in another terminal: . $(BIN)/activate'
	$(BIN)/askless serve $(ARGS)

# The tests start hundreds of processes, which should not each compile the source to bytecode.
test: install .venv/dev-installed
	PATH="$$(scripts/find-redis):$$PATH" OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
		PYTHONDONTWRITEBYTECODE= $(BIN)/pytest \
		--numprocesses $(WORKERS) --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: .venv/dev-installed .tools/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(TOOLS)/buf lint protos
	$(TOOLS)/buf format --diff --exit-code protos

protos: .tools/installed
	PATH="$(TOOLS):$$PATH" python -m grpc_tools.protoc -Iprotos --python_out=client --pyi_out=client \
		--grpc_python_out=client --mypy_grpc_out=quiet:client protos/askless/v1/*.proto
	rm $(foreach file,ballot prior target,client/askless/v1/$(file)_pb2_grpc.py*)
	$(TOOLS)/python -m grpc_tools.protoc -Iprotos -Iservice --python_out=service --pyi_out=service \
		service/askless_service/app/records/records.proto
	$(TOOLS)/buf build protos --as-file-descriptor-set --exclude-imports --output - \
		| $(TOOLS)/python scripts/api_reference.py > docs/api.md

check-install: .venv/dev-installed
	scripts/check-install

check-versions: install .venv/dev-installed
	scripts/check-versions

# In a network namespace of its own, which has no way out.
check-partitions: install .venv/dev-installed
	PATH="$$(scripts/find-redis):$$PATH" unshare --map-root-user --net \
		sh -c 'ip link set lo up && $(BIN)/pytest tests/faults/partitions.py $(ARGS)'

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/dev-installed: .venv/installed tests/requirements-no-deps.txt
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/pip install --quiet --no-deps --requirement tests/requirements-no-deps.txt
	touch $@

# numba does not notice when a kernel that it has inlined from another file changes.
.venv/kernels-current: $(ENGINE) | .venv/installed
	find service -name '*.nb[ic]' -delete
	touch $@

# The generator is old on purpose: stubs need a runtime at least as new as their generator.
.tools/installed: protos/requirements.txt
	$(PYTHON) -m venv .tools
	$(TOOLS)/pip install --quiet --requirement $<
	touch $@
