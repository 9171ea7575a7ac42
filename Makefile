PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
export PATH := $(CURDIR)/$(BIN):$(PATH)

# Tests spend much of their time waiting for processes, so there are more workers than two cores.
PYTEST := $(BIN)/python -m pytest --quiet --numprocesses 3
# The first request waits for the server to start, which takes long on a busy machine.
CLIENT := python examples/planner_client.py --timeout 120
SERVER := python examples/planner_server.py
DEMO_FAULTS := crash hang drip invalid_utf8 paginate pagination_loop
DEMO_SERVER_FAULTS := cancel_running close_stdin invalid_request_json parallel_calls
FUZZ_SECONDS ?= 180

.PHONY: setup demo test test-slow test-ui lint interop compat known-bugs false-alarms output-schemas resilience \
	server-bugs server-false-alarms server-survey capture-survey bench redaction fuzz cassette generate lock

setup: $(READY)

$(READY): requirements.lock pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

demo: $(READY)
	@mkdir -p build
	@echo "== Recording the example server"
	$(CLIENT) mcp-replay record build/demo.jsonl --overwrite -- $(SERVER) > build/live.txt
	@echo "== Replaying it, with no server"
	$(CLIENT) mcp-replay serve build/demo.jsonl --strict > build/replayed.txt
	@cat build/replayed.txt
	@cmp build/live.txt build/replayed.txt
	@echo "== The client saw the same both times. Putting it through some faults"
	mcp-replay chaos build/demo.jsonl $(DEMO_FAULTS:%=--faults %) --deadline 3m -- $(CLIENT) --timeout 15 {command}
	@echo "== Now the other way round: the server, under the faults of clients"
	mcp-replay chaos-server build/demo.jsonl --allow-writes $(DEMO_SERVER_FAULTS:%=--faults %) --timeout 2m -- $(SERVER)

test: $(READY)
	$(PYTEST) -m "not slow"

test-slow: $(READY)
	$(PYTEST) -m slow

test-ui: $(READY) .interop/.ready
	tests/interop/node_modules/.bin/biome ci --error-on-warnings
	$(BIN)/python -m pytest --quiet --numprocesses 2 tests/browser

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	for platform in linux darwin win32; do $(BIN)/mypy --platform $$platform || exit 1; done
	$(BIN)/lint-imports

interop: $(READY) .interop/.ready
	$(PYTEST) tests/interop

compat: $(READY)
	$(BIN)/python -m tests.interop.compat

known-bugs: $(READY)
	$(BIN)/python -m tests.interop.known_bugs $(REPORTS)

false-alarms: $(READY)
	$(BIN)/python -m tests.interop.false_alarms

output-schemas: $(READY) .interop/.ready
	$(BIN)/python -m tests.interop.output_schemas

resilience: $(READY)
	$(BIN)/python -m tests.interop.resilience
	$(BIN)/python -m tests.interop.confirm

server-bugs: $(READY)
	$(BIN)/python -m tests.interop.server_bugs $(REPORTS)

server-false-alarms: $(READY)
	$(BIN)/python -m tests.interop.server_false_alarms

server-survey: $(READY)
	$(BIN)/python -m tests.interop.server_survey $(SERVERS)
	$(BIN)/python -m tests.interop.server_confirm $(SERVERS)

capture-survey: $(READY)
	$(BIN)/python -m tests.interop.capture_survey $(PROJECTS)

bench: $(READY)
	$(BIN)/python -m benchmarks

redaction: $(READY) build/packages/.ready
	$(BIN)/python -m benchmarks.redaction build/packages/python build/packages/node_modules

build/packages/.ready: benchmarks/packages-pypi.txt benchmarks/packages-npm.txt | $(READY)
	rm -rf build/packages
	$(BIN)/python -m pip install --quiet --no-compile --no-deps --target build/packages/python --requirement $<
	npm install --silent --ignore-scripts --prefix build/packages $$(cat benchmarks/packages-npm.txt)
	touch $@

fuzz: $(READY)
	$(BIN)/python -m pip install --quiet atheris
	for target in lines sse cassette scenario; do \
		$(BIN)/python -m tests.fuzz $$target -max_total_time=$(FUZZ_SECONDS) || exit 1; \
	done

.interop/.ready: tests/interop/package-lock.json tests/interop/requirements-v1.txt pyproject.toml | $(READY)
	@node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' \
		|| { echo "make interop needs Node 22 or later on PATH"; exit 1; }
	cd tests/interop && npm ci --no-audit --no-fund --ignore-scripts
	$(BIN)/python -m venv .interop/v1
	.interop/v1/bin/python -m pip install --quiet --requirement tests/interop/requirements-v1.txt --editable .
	touch $@

cassette: $(READY)
	$(CLIENT) --handshake mcp-replay record cassettes/demo.jsonl --overwrite -- $(SERVER) > /dev/null
	$(CLIENT) mcp-replay record cassettes/demo.jsonl -- $(SERVER) > /dev/null
	$(BIN)/python -m tests.support.demo_refusals

generate: $(READY)
	$(BIN)/python -m tools.keyword_types
	$(BIN)/python -m tools.fault_kinds

lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev --extra intercept pyproject.toml --output-file requirements.lock
