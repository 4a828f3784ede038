# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#
# Each *_test.c and *_test.sh becomes $(O)/tests/*_test, which runs as root in a
# guest and prints TAP.  The files in lib/ are linked into every C test.
# SELFTESTS_DIR is a kernel's tools/testing/selftests, for its harness.

include ../common.mk

$(if $(SELFTESTS_DIR),,$(error the tests need SELFTESTS_DIR=<kernel>/tools/testing/selftests))
RV_CFLAGS += -isystem $(SELFTESTS_DIR)

PROGRAMS := $(patsubst %.c,$(O)/tests/%,$(wildcard *_test.c))
SCRIPTS := $(patsubst %.sh,$(O)/tests/%,$(wildcard *_test.sh))
FAULTS := $(O)/tests/preload/faults.so

.PHONY: all

all: $(PROGRAMS) $(SCRIPTS) $(FAULTS)

$(PROGRAMS): $(O)/tests/%: $(OBJ)/%.o $(patsubst %.c,$(OBJ)/%.o,$(wildcard lib/*.c)) $(LIBRV)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(LIBRV_LIBS) $(LDLIBS) -pthread

# The tests of rvctl also share the files in rvctl/.
RVCTL_TESTS := $(filter $(O)/tests/rvctl_%,$(PROGRAMS))
$(RVCTL_TESTS): $(patsubst %.c,$(OBJ)/%.o,$(wildcard rvctl/*.c))
$(RVCTL_TESTS): LDLIBS += -ljson-c -lmnl
$(OBJ)/rvctl_usage_test.o $(OBJ)/rvctl_history_test.o: RV_CFLAGS += -DRV_TOOLS_DIR='"$(TOOLS)"'

# The test of rvctl verify plants its faults with this.
$(OBJ)/preload/faults.o: RV_CFLAGS += -fPIC
$(FAULTS): $(OBJ)/preload/faults.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $< -ldl

$(SCRIPTS): $(O)/tests/%: %.sh
	sed 's|@RV_TOOLS_DIR@|$(TOOLS)|' $< | install -D /dev/stdin $@

-include $(wildcard $(OBJ)/*/*.d)
