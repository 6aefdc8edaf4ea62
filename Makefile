.DEFAULT_GOAL := help
BIN := node_modules/.bin
TSX := node --import=tsx

.PHONY: help
help: ## List these targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

node_modules: package-lock.json
	npm ci --ignore-scripts
	@touch $@

.PHONY: build
build: node_modules ## Install packages and compile to dist/
	npm run --silent build

.PHONY: format
format: node_modules ## Format the code
	$(BIN)/biome format --write .

.PHONY: lint
lint: node_modules ## Check format, lint and types
	$(BIN)/biome format .
	$(BIN)/oxlint --type-aware
	$(BIN)/tsc
	$(BIN)/tsc -p src/console/web

# The test files under the given folders of test/, folder by folder.
tests = $(foreach dir,$(wildcard $(addprefix test/,$(1))),$(sort $(shell find $(dir) -name '*.test.ts')))

.PHONY: check
check: lint ## Lint, unit tests and simulation; no JVM
	@$(BIN)/mocha $(call tests,support unit sim)

.PHONY: test
test: lint build ## The same, and end-to-end tests on real Kubernetes, HDFS and YARN
	@$(BIN)/mocha $(call tests,support unit sim e2e kerberos)

# A part of test/full is a file or a folder in it.
PARTS := $(sort $(patsubst %.test.ts,%,$(notdir $(wildcard test/full/*))))
unknown-parts = $(filter-out $(PARTS),$(PART))

.PHONY: test-full
test-full: build ## The slow rest on real services, or one PART: a file or folder of test/full
	$(if $(unknown-parts),$(error There is no part "$(unknown-parts)". The parts are: $(PARTS)))
	@$(BIN)/mocha $(call tests,$(foreach part,$(or $(PART),$(PARTS)),full/$(part) full/$(part).test.ts))

.PHONY: soak
soak: node_modules ## Simulate faults on new seeds for ten minutes, or for MINUTES or a number of HISTORIES, from SEED
	@$(TSX) test/sim/main.ts $(if $(HISTORIES),count $(HISTORIES),soak $(or $(MINUTES),10)) $(SEED)

.PHONY: mutants
mutants: node_modules ## Remove each guard in turn, or those named like GUARD, and check that the simulation notices; RECORD=1 looks for more catches
	@$(TSX) test/sim/mutants/main.ts "$(GUARD)" $(if $(RECORD),record)

.PHONY: replay
replay: node_modules ## Print the whole trace of the simulated history SEED
	@$(TSX) test/sim/main.ts replay $(SEED)

.PHONY: bench
bench: build ## Measure every figure in docs/performance.md, or those of one PART: a folder of bench/
	@set -e; for main in bench/$(or $(PART),*)/main.ts; do $(TSX) $$main; done

.PHONY: release
release: build ## Write the package, the chart and install.yaml to release/, and build the image for the repository IMAGE
	@$(TSX) sandbox/make-release.ts $(IMAGE)

.PHONY: demo
demo: build ## Run an example job on the sandbox, until Ctrl-C
	@$(TSX) sandbox/demo.ts

.PHONY: demo-check
demo-check: build ## Run the demo, then clean up and exit
	@$(TSX) sandbox/demo.ts --check

.PHONY: sandbox
sandbox: node_modules ## Keep Kubernetes, HDFS and YARN up for test runs, until Ctrl-C
	@$(TSX) sandbox/main.ts

.PHONY: sandbox-stop
sandbox-stop: node_modules ## Stop a sandbox that runs in the background, or whose owner was killed
	@$(TSX) sandbox/main.ts --stop

.PHONY: crds
crds: node_modules ## Generate crds/, and the chart's copy, from the schemas in src/api
	$(TSX) src/cli/main.ts crds --output-dir crds
	cp crds/flink*.yaml charts/flink-yarn-operator/definitions/
	cp crds/yarnclusters.yaml charts/flink-yarn-operator/charts/crds/crds/

.PHONY: docs
docs: node_modules ## Generate docs/api.md from the schemas in src/api
	$(TSX) --input-type=module -e "import { apiReference } from './src/api/reference.ts'; process.stdout.write(apiReference())" > docs/api.md
