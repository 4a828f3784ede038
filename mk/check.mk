# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause

.PHONY: lint quick check check-adapters coverage

lint: ## checkpatch, shellcheck, ruff, mypy, sparse and W=1 builds [CHECKS='ruff mypy']
	@lab/lint $(CHECKS)

quick: ## lint and the driver's and tools' tests on one kernel, for everyday work [KERNEL=]
	@lab/check $(KERNEL)/selftests lint $(KERNEL)/tools

check: ## lint and the tests, on 5.10, 6.1, 6.12, the debug kernel and the test adapter [STAGES='6.12/* lint', or '*' for all]
	@lab/check $(STAGES:%='%')

# The longest come first.
check-adapters: ## the driver's and tools' tests and MPI, on each personality of the test adapter [ADAPTERS='irdma hfi1']
	@lab/check $(foreach suite,tools selftests psm3 pair tools-pair,\
		$(patsubst %,'6.12+%/$(suite)',$(or $(ADAPTERS),*)))

coverage: ## the tests on the debug kernel, and the driver's line coverage
	@lab/check debug/suite debug+irdma/traits debug+bnxt_re/traits
