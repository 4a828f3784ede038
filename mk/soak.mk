# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause

MINUTES ?= 30
FAULTS ?= 0
WRITES ?= 0
REPAIRS ?= 200
CALLS ?= 1000000

long_run_lab = $(KERNEL:%=--kernel %) $(PARAMS:%=--param %)

soak: selftests ## stream checked data under faults [MINUTES=30 FAULTS= WRITES= SEED= KERNEL=]
	@lab/soak $(long_run_lab) -- --minutes $(MINUTES) --faults $(FAULTS) --writes $(WRITES) \
		$(SEED:%=--seed %) $(ARGS)

soak-adapters: selftests ## stream under forced repairs, on each personality [WRITES=1000000 REPAIRS=200 KERNEL=]
	@lab/soak --adapters $(long_run_lab) -- --repairs $(REPAIRS) \
		--writes $(or $(filter-out 0,$(WRITES)),1000000) $(SEED:%=--seed %) $(ARGS)

random: selftests ## check random calls against a model [CALLS=1000000 SEED= KERNEL=]
	@lab/guest $(long_run_lab) --timeout 0 -- \
		rv_random_test --calls $(CALLS) --seed $(or $(SEED),$$(date +%s))

.PHONY: soak soak-adapters random
