# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#
# docs/rv-performance.rst describes the variables.

.PHONY: bench

BENCH_OUTPUT = $(or $(O),$(BUILD)/bench)
BENCH = PYTHONPATH=lab:tools/rv/bench python3 -m rvbench $(LIBFABRIC_OPTION) \
	$(if $(PEER_KO),--peer '$(PEER_KO)') $(if $(PEER_NAME),--peer-name "$(PEER_NAME)") \
	$(if $(ROUNDS),--rounds '$(ROUNDS)') $(PROFILE:%=--profile '%') $(ROWS:%='%')

bench: tools ## time and memory, side by side [PEER_KO=<rv.ko>] [ROWS='miss/* hit'] [KERNEL=]
	@$(BENCH) --kernel $(KERNEL) --output '$(BENCH_OUTPUT)'
# Unless the caller has named a kernel.
ifeq ($(origin KERNEL),file)
	@$(BENCH) --kernel $(KERNEL)+irdma --output '$(BENCH_OUTPUT)/irdma'
endif
