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
CLUSTER_RUNS := disruptive-1 disruptive-2 e2e-shared

.PHONY: help deps node cluster-tools build generate lint typecheck unit api image release release-test dockerfile \
	integration-tools releases up deploy down e2e $(CLUSTER_RUNS) chaos bench test demo

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' Makefile
	@printf '\nVariables: KUBERNETES=1.34|1.30  CONTAINERD=1.7|1.6|2  IMAGE=NAME:TAG  ARGS=...  CLUSTER_DIR=PATH  REPOSITORY=NAME\n'

demo: cluster-tools build ## Restart a container, and follow a new certificate, in a throwaway cluster (root)
	@exec hack/demo

test: ## Run lint, typecheck, unit, api and, as root, e2e
	@exec $(MAKE) --jobs 3 SIDE_BY_SIDE=1 WHOLE_TEST=1 $(if $(CAN_RUN_CLUSTER),$(CLUSTER_RUNS)) api
ifeq ($(CAN_RUN_CLUSTER),)
	@echo "Lint, types, unit and API tests passed. NOT RUN: the end-to-end tests, which need root on Linux: sudo make e2e"
endif

# The tiers that keep the cores busy take turns. The disruptive tests mostly wait, so they run beside them all.
ifdef WHOLE_TEST
unit disruptive-1 disruptive-2: lint typecheck
api: unit
e2e-shared: api
endif
# Two cores carry two clusters at most.
ifdef SIDE_BY_SIDE
e2e-shared: disruptive-1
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

e2e: ## Run the end-to-end tests in throwaway clusters (root)
	@exec $(MAKE) --jobs 3 SIDE_BY_SIDE=1 $(CLUSTER_RUNS)

e2e-shared: cluster-tools integration-tools build releases
	@exec hack/with-cluster $(NPM) test:parallel

# These tests need a cluster to themselves, and often wait. So two clusters share the files. The first takes about as
# long as `unit` and `api`, and then makes room for `e2e-shared`. Jest's own shards go by the files' names.
FIRST_PART := '/(certificates|upgrade)\.test'

disruptive-1: cluster-tools build releases
	@exec hack/with-cluster $(NPM) test:disruptive -- --testPathPatterns $(FIRST_PART)

disruptive-2: cluster-tools build
	@exec hack/with-cluster $(NPM) test:disruptive -- --testPathIgnorePatterns $(FIRST_PART)

chaos: cluster-tools build ## Run the fault tests and the soak in a throwaway cluster (root); RESTARTS=N sets its size
	@exec hack/with-cluster $(NPM) test:chaos $(NPM_ARGS)

bench: cluster-tools build ## Run the benchmark in a throwaway cluster (root)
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
