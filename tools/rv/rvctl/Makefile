# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause

include ../common.mk

OBJECTS := $(patsubst %.c,$(OBJ)/%.o,$(wildcard *.c doctor/*.c survey/*.c verify/*.c)) $(TCP)
LIBRV_RPATH := -Wl,-rpath,'$$ORIGIN:$$ORIGIN/../lib'
COMPLETION := $(DATADIR)/bash-completion/completions/rvctl
ALERTS := $(DATADIR)/rvctl/alerts.yml

.PHONY: all install uninstall

all: $(O)/rvctl

$(O)/rvctl: $(OBJECTS) $(LIBRV)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(OBJECTS) $(LIBRV_LIBS) -libverbs -lmnl -ljson-c -ldl

install: all
	install -D -m 755 -t $(DESTDIR)$(BINDIR) $(O)/rvctl
	install -D -m 644 -t $(DESTDIR)$(MANDIR)/man8 rvctl.8
	install -D -m 644 completion.bash $(DESTDIR)$(COMPLETION)
	install -D -m 644 alerts.yml $(DESTDIR)$(ALERTS)

uninstall:
	rm -f $(DESTDIR)$(BINDIR)/rvctl $(DESTDIR)$(MANDIR)/man8/rvctl.8 $(DESTDIR)$(COMPLETION)
	rm -f $(DESTDIR)$(ALERTS)
	$(call remove-if-empty,$(dir $(ALERTS)))
	$(call remove-if-empty,$(MANDIR)/man8 $(dir $(COMPLETION)) $(DATADIR)/bash-completion)

-include $(wildcard $(OBJ)/*/*.d)
