# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#
# Checks against software from outside this tree.

.PHONY: check-psm3 check-gpu check-interop

check-psm3: tools ## fabtests, Open MPI and Intel MPI over PSM3 [LIBFABRIC=<prefix>] [TESTS=] [KERNEL=] [PARAMS=]
	@lab/check-psm3 $(LIBFABRIC_OPTION) --kernel $(KERNEL) $(PARAMS:%=--param %) $(TESTS)

# rxe does no DMA, so the usual KERNEL would not do.
check-gpu: GPU_KERNELS = $(if $(filter file,$(origin KERNEL)),6.12+irdma 6.12+mlx5,$(KERNEL))
check-gpu: tools ## PSM3 for oneAPI, with a stand-in for the GPU [LIBFABRIC=<prefix>] [TESTS=] [KERNEL=] [PARAMS=]
	@lab/check-gpu $(LIBFABRIC:%=--libfabric '%') $(GPU_KERNELS:%=--kernel %) \
		$(PARAMS:%=--param %) $(TESTS)

check-interop: selftests ## this driver against another rv: PEER_KO=<rv.ko> [KERNEL=]
	$(if $(PEER_KO),,$(error name the other driver, built for that kernel: PEER_KO=<rv.ko>))
	@lab/check-interop --peer $(PEER_KO) --kernel $(KERNEL)
