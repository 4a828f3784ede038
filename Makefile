# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#
# "make help" lists the targets: each is a rule that ends in "## text".

BUILD ?= build
override BUILD := $(abspath $(BUILD))
export RV_BUILD := $(BUILD)

include tools/rv/settings.mk

KDIR ?= /lib/modules/$(shell uname -r)/build
KERNEL ?= 6.12

TOOLS_PACKAGES := gcc libc6-dev pkgconf libibverbs-dev ibverbs-providers libjson-c-dev libmnl-dev
GUEST = lab/guest --kernel $(KERNEL) $(PARAMS:%=--param %)

MAKEFLAGS += --no-print-directory
.DEFAULT_GOAL := all
.PHONY: all rvctl module tools selftests tools-tests shell test version clean help

# These three, and installing, work on any distribution and use nothing of the lab.
all: rvctl $(if $(wildcard $(KDIR)/Makefile),module) ## rvctl, and rv.ko for the running kernel
	@test -e $(KDIR)/Makefile || echo "rv.ko was not built: $(KDIR) has no kernel headers"

rvctl: ## librv and rvctl, in build/tools
	@$(MAKE) -s -C tools/rv O=$(BUILD)/tools rvctl

# To the kernel's Makefile, O= means something else.
module: MAKEOVERRIDES := $(filter-out O=%,$(MAKEOVERRIDES))
module: ## O/rv.ko for any kernel [KDIR=<kernel build dir> O= RDMA_INCLUDE= RDMA_SYMVERS=]
	compat/build-module $(KDIR) $(or $(O),$(BUILD)/module) \
		$(RDMA_INCLUDE:%=RDMA_INCLUDE=%) $(RDMA_SYMVERS:%=RDMA_SYMVERS=%)

tools: ## librv, rvctl and the other programs, in build/tools
	@lab/require $(TOOLS_PACKAGES)
	@$(MAKE) -s -C tools/rv O=$(BUILD)/tools

selftests: ## the kselftests, in build/selftests
	@lab/require gcc libc6-dev gcc-multilib libibverbs-dev ibverbs-providers
	@mkdir -p $(BUILD)/selftests
	@source=$$(lab/kernel source) && $(MAKE) -s -C tools/testing/selftests/rv \
		SELFTESTS_DIR=$$source/tools/testing/selftests O=$(BUILD)/selftests

# What the tests in tools/rv need beyond the tools becomes a prerequisite of tools-tests.
tools-tests: tools
	@source=$$(lab/kernel source) && $(MAKE) -s -C tools/rv O=$(BUILD)/tools \
		SELFTESTS_DIR=$$source/tools/testing/selftests tests

shell: tools ## a shell in a guest [KERNEL=5.10|6.1|6.12|debug] [PARAMS='force_fr=1 ...']
	@$(GUEST)

test: $(if $(filter rv_%,$(T)),selftests,tools-tests) ## one test: T=rv_mr_test|kunit [ARGS='-t <case>'] [KERNEL=] [PARAMS=]
	$(if $(T),,$(error name the test, as in "make test T=rv_layout_test"))
	@$(GUEST) $(if $(filter %_pair_test,$(T)),--guests 2) -- \
		env $(firstword $(wildcard lab/tests/$(T) $(BUILD)/tools/tests/$(T)) $(T)) $(ARGS)

version: ## print the version
	@echo $(VERSION)

clean: ## remove build/; the kernels stay in ~/.cache/rv-lab
	rm -rf $(BUILD)

help: ## this list
	@sed -n 's/^\([a-z0-9-]*\):.*## \(.*\)/\1\t\2/p' $(MAKEFILE_LIST) | \
		awk -F '\t' '{ printf "  %-15s %s\n", $$1, $$2 }'

include $(sort $(wildcard mk/*.mk))
