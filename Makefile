# See hack/README.md.
SHELL := bash
.DEFAULT_GOAL := help
ifndef SIDE_BY_SIDE
.NOTPARALLEL:
endif
MAKEFLAGS += --no-print-directory

export KUBERNETES ?= 1.34
export CONTAINERD ?= 1.7
export IMAGE ?= crr.test/crr-operator:dev
ARGS ?=

# `exec` lets the signals that make forwards reach the command.
RUN := source hack/env && exec
NPM := npm run --silent
NPM_ARGS = $(if $(ARGS),-- $(ARGS))
SCRIPTS := .ci/run $(addprefix hack/,api-server cgroup-v2 cluster demo deploy env image integration-tools releases test-dockerfile tools with-cluster)
CAN_RUN_CLUSTER := $(filter Linux-0,$(shell uname -s)-$(shell id -u))
CLUSTER_RUNS := disruptive e2e-shared

.PHONY: help deps node cluster-tools build generate lint typecheck unit api image release release-test dockerfile \
	integration-tools releases up deploy down e2e $(CLUSTER_RUNS) chaos bench test demo

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' Makefile
	@printf '\nVariables: KUBERNETES=1.34|1.30  CONTAINERD=1.7|1.6|2  IMAGE=NAME:TAG  ARGS=...  CLUSTER_DIR=PATH  REPOSITORY=NAME\n'

demo: cluster-tools build ## Restart a container, and reload a new certificate, in a throwaway cluster (root)
	@exec hack/demo

test: ## Run lint, typecheck, unit, api and, as root, the core of e2e
	@exec $(MAKE) --jobs 3 SIDE_BY_SIDE=1 WHOLE_TEST=1 $(if $(CAN_RUN_CLUSTER),$(CLUSTER_RUNS)) api
ifeq ($(CAN_RUN_CLUSTER),)
	@echo "Lint, types, unit and API tests passed. NOT RUN: the end-to-end tests, which need root on Linux: sudo make e2e"
else
	@echo "Lint, types, unit, API and core end-to-end tests passed. NOT RUN: the other end-to-end tests: make e2e"
endif

# The tiers that keep the cores busy take turns. The disruptive tests often wait, so they run beside the last two.
ifdef WHOLE_TEST
unit: lint typecheck
api disruptive: unit
e2e-shared: api

# Two cores do not get through all files in 25 minutes, so these are left to `make e2e`.
LEFT_TO_E2E := admission-limits automation-sources automation-tls availability back-off choosing-pods cli \
	cli-automation cli-views config gitops incidents interference monitoring neighbours not-blocking policy-recipes \
	records released-command-lines rollout-choice rollout-recipes serve-while-settling skip-back-off strategies sweep
E2E_FILES := -- --testPathIgnorePatterns $(LEFT_TO_E2E:%=/e2e/%.test.ts)
DISRUPTIVE_FILES := -- --testPathPatterns /upgrade.test.ts
endif

deps: node node_modules/.package-lock.json ## Install Node, if needed, and the npm packages

node:
	@hack/tools node

cluster-tools:
	@hack/tools cluster

# The cluster has no route out, so the tests cannot fetch these themselves.
integration-tools:
	@hack/integration-tools

# The earlier releases that the upgrade test starts from. The cluster has no route out, so they are built first.
releases: node
	@hack/releases >/dev/null

node_modules/.package-lock.json: package-lock.json | node
	@$(RUN) npm ci --no-audit --no-fund

build: deps ## Bundle the servers and the kubectl plugin into dist/
	@$(RUN) $(NPM) build

generate: deps ## Regenerate the files that come from the schemas, and the reference
	@$(RUN) $(NPM) generate

lint: deps ## Check style, generated files and shell scripts
	@hack/tools shellcheck
	@$(RUN) $(NPM) lint
	@$(RUN) shellcheck --external-sources --check-sourced --source-path=hack $(SCRIPTS)

typecheck: deps ## Check the types
	@$(RUN) $(NPM) typecheck

unit: deps ## Run the unit tests
	@hack/tools helm
	@$(RUN) $(NPM) test:unit $(NPM_ARGS)

api: build releases ## Run the tests that need only an API server
	@$(RUN) $(NPM) test:api $(NPM_ARGS)

e2e: ## Run all end-to-end tests in two throwaway clusters (root)
	@exec $(MAKE) --jobs 2 SIDE_BY_SIDE=1 $(CLUSTER_RUNS)

e2e-shared: cluster-tools integration-tools build releases
	@exec hack/with-cluster $(NPM) test:parallel $(E2E_FILES)

disruptive: cluster-tools build releases
	@exec hack/with-cluster $(NPM) test:disruptive $(DISRUPTIVE_FILES)

chaos: cluster-tools build ## Run the fault tests and the soak in a throwaway cluster (root); RESTARTS=N sets its size
	@exec hack/with-cluster $(NPM) test:chaos $(NPM_ARGS)

bench: cluster-tools build ## Run the benchmark in a throwaway cluster (root)
	@hack/integration-tools nginx
	@CLUSTER_AUDIT=1 exec hack/with-cluster $(NPM) bench $(NPM_ARGS)

image: build ## Write the image to dist/image.tar, without Docker
	@hack/image $(IMAGE)

release: build ## Write the image, chart, install.yaml, plugin, SBOM and checksums to dist/
	@hack/tools helm
	@$(RUN) node hack/release/main.ts

release-test: cluster-tools build ## Make a release, and install from its files in a throwaway cluster (root)
	@exec hack/with-cluster $(NPM) test:release

dockerfile: cluster-tools build ## Test the Dockerfile with buildah (root)
	@hack/test-dockerfile

up: cluster-tools image ## Start a cluster with the operator installed, and leave it running (root)
	@hack/cluster up
	@hack/cluster load dist/image.tar
	@hack/cluster run hack/deploy $(ARGS)
	@printf '%s\n' '' 'The operator is running. Try:' \
		'  $(if $(CLUSTER_DIR),CLUSTER_DIR=$(CLUSTER_DIR) )hack/cluster run bash    # a shell with kubectl, kubectl crr and helm' \
		'  kubectl apply -f examples/pod.yaml' \
		'  kubectl wait --for condition=Ready pod/web' \
		'  kubectl crr restart web -c proxy' \
		'"make deploy" rolls out your changes; "make down" removes the cluster.'

deploy: image ## Rebuild the operator and roll it out in that cluster (root)
	@hack/cluster load dist/image.tar
	@hack/cluster run hack/deploy --restart $(ARGS)

down: ## Remove that cluster (root)
	@hack/cluster down
