# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause

include ../common.mk

# The soname follows the interface, not the release: it changes only if that breaks.
SONAME := librv.so.1
REALNAME := $(SONAME).$(VERSION)
OBJECTS := $(patsubst %.c,$(OBJ)/%.o,$(wildcard *.c))
PAGES := $(wildcard man/*.3)
UAPI := $(wildcard $(TOP)/include/uapi/rdma/rv_*.h)
RV_CFLAGS += -fPIC -fno-semantic-interposition

# The functions and structures that a page describes, from its NAME section.
functions = $(shell sed -n '/^\.SH NAME/,/\\-/{/^\.SH/d;s/\\-.*//;s/,/ /g;p}' $(1))
aliases = $(filter-out $(basename $(notdir $(1))),$(call functions,$(1)))

.PHONY: all install uninstall

all: $(LIBRV)

$(O)/$(REALNAME): $(OBJECTS) librv.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),--version-script,librv.map,-z,defs \
		-o $@ $(OBJECTS) -libverbs -pthread

$(LIBRV): $(O)/$(REALNAME)
	ln -sf $(REALNAME) $(O)/$(SONAME)
	ln -sf $(SONAME) $@

install: all
	install -D -m 644 -t $(DESTDIR)$(LIBDIR) $(O)/$(REALNAME)
	ln -sf $(REALNAME) $(DESTDIR)$(LIBDIR)/$(SONAME)
	ln -sf $(SONAME) $(DESTDIR)$(LIBDIR)/librv.so
	install -D -m 644 -t $(DESTDIR)$(INCLUDEDIR) librv.h
	install -D -m 644 -t $(DESTDIR)$(INCLUDEDIR)/rdma $(UAPI)
	sed -e '/^#/d;s|@PREFIX@|$(PREFIX)|;s|@LIBDIR@|$(LIBDIR)|;s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|' librv.pc.in | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(LIBDIR)/pkgconfig/librv.pc
	install -D -m 644 -t $(DESTDIR)$(MANDIR)/man7 man/librv.7
	install -D -m 644 -t $(DESTDIR)$(MANDIR)/man3 $(PAGES)
	$(foreach page,$(PAGES),$(foreach alias,$(call aliases,$(page)), \
		ln -sf $(notdir $(page)) $(DESTDIR)$(MANDIR)/man3/$(alias).3 &&)) true

uninstall:
	rm -f $(addprefix $(DESTDIR)$(LIBDIR)/,$(REALNAME) $(SONAME) librv.so pkgconfig/librv.pc)
	rm -f $(DESTDIR)$(INCLUDEDIR)/librv.h $(DESTDIR)$(MANDIR)/man7/librv.7
	rm -f $(patsubst %,$(DESTDIR)$(MANDIR)/man3/%.3,$(call functions,$(PAGES)))
	rm -f $(addprefix $(DESTDIR)$(INCLUDEDIR)/rdma/,$(notdir $(UAPI)))
	$(call remove-if-empty,$(LIBDIR)/pkgconfig $(INCLUDEDIR)/rdma $(MANDIR)/man3 $(MANDIR)/man7)
