# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#
# A libfabric whose PSM3 uses rv.  docs/rv-mpi.rst describes the variables.

PSM3_BUILD := $(BUILD)/psm3
PSM3_PREFIX ?= /opt/rv-psm3
PSM3_BUILDER = packaging/psm3/build$(PSM3_GPU:%=-%)

# What the lab runs jobs over: the named prefix, or else that of "make psm3" if it is there.
LAB_LIBFABRIC = $(or $(LIBFABRIC),$(if $(wildcard $(PSM3_BUILD)/env.sh),$(PSM3_BUILD)))
LIBFABRIC_OPTION = $(if $(LAB_LIBFABRIC),--libfabric '$(LAB_LIBFABRIC)')

.PHONY: psm3 install-psm3 uninstall-psm3 lab-psm3

# Some shells leave the tilde of LIBFABRIC_SRC=~/libfabric to us.
psm3: SOURCE = $(patsubst ~/%,$(HOME)/%,$(LIBFABRIC_SRC))
psm3: ## libfabric with PSM3 for rv, fabtests and env.sh, in build/psm3 [LIBFABRIC_SRC=<tree>] [PSM3_GPU=oneapi]
	$(if $(filter-out oneapi,$(PSM3_GPU)),$(error PSM3_GPU can only be oneapi))
ifdef LIBFABRIC_SRC
	$(PSM3_BUILDER) libfabric '$(SOURCE)' $(BUILD)/psm3-work/libfabric
	$(PSM3_BUILDER) fabtests $(BUILD)/psm3-work/libfabric $(BUILD)/psm3-work/fabtests
	@packaging/psm3/install $(BUILD)/psm3-work/fabtests/prefix $(PSM3_BUILD)
else
	@lab/psm3 $(PSM3_GPU:%=--%) $(PSM3_BUILD)
endif
	@echo 'To run MPI jobs over it:  . $(PSM3_BUILD)/env.sh'

# Under sudo, the user's build is installed and not made again.
install-psm3: $(if $(if $(LIBFABRIC_SRC)$(PSM3_GPU),,$(wildcard $(PSM3_BUILD)/env.sh)),,psm3)
install-psm3: ## the same, beside the system's libfabric [PSM3_PREFIX=/opt/rv-psm3 DESTDIR=]
	@packaging/psm3/install $(PSM3_BUILD) '$(PSM3_PREFIX)' '$(DESTDIR)'
	@echo 'To run MPI jobs over it:  . $(PSM3_PREFIX)/env.sh'
	@echo '                     or:  module use $(PSM3_PREFIX)/modulefiles; module load rv-psm3'

uninstall-psm3: ## undo that, given the same variables
	@packaging/psm3/install --remove '$(PSM3_PREFIX)' '$(DESTDIR)'

# What the stages of "make check" need, which is always from Debian's source.
lab-psm3:
	@lab/check-psm3 --essential --prepare
