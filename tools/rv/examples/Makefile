# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause

include ../common.mk

.PHONY: all

all: $(patsubst %.c,$(O)/examples/%,$(wildcard *.c))

$(O)/examples/%: $(OBJ)/%.o $(LIBRV)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(LIBRV_LIBS)
