# What is installed. `make install`, the tarball and the Debian package all follow these lists.
PROGRAMS := kpshim
LIBRARIES := libkpshim.so libkpshim-hpc.so
# doctor's workload, and the simulator and its preload if they can be built. They go to LIBDIR/kpshim.
HELPERS := $(notdir $(WORKLOAD) $(SIMULATOR))
MANUALS := $(wildcard docs/man/*.[1-8])
# SOURCE:PATH, with the path under PREFIX
DATA := preload/kpshim.h:include/kpshim.h \
	cli/completion.bash:share/bash-completion/completions/kpshim \
	docs/report.schema.json:share/kpshim/report.schema.json \
	$(foreach page,$(MANUALS),$(page):share/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page)))

data_source = $(firstword $(subst :, ,$(1)))
data_path = $(lastword $(subst :, ,$(1)))
DATA_SOURCES := $(foreach item,$(DATA),$(call data_source,$(item))) preload/kpshim.pc.in

# $(call install_files,FOLDER OF THE PROGRAMS,ROOT,PREFIX,LIBDIR)
# The command finds the libraries through the links in share/, whatever LIBDIR is.
define install_files
$(foreach name,$(PROGRAMS),install -Dm755 $(1)/$(name) "$(2)$(3)/bin/$(name)" &&) true
$(foreach item,$(DATA),install -Dm644 $(call data_source,$(item)) "$(2)$(3)/$(call data_path,$(item))" &&) true
$(foreach name,$(LIBRARIES),install -Dm755 $(BUILD)/$(name) "$(2)$(4)/$(name)" && \
	ln -sfr "$(2)$(4)/$(name)" "$(2)$(3)/share/kpshim/$(name)" &&) true
$(foreach name,$(HELPERS),install -Dm755 $(BUILD)/$(name) "$(2)$(4)/kpshim/$(name)" && \
	ln -sfr "$(2)$(4)/kpshim/$(name)" "$(2)$(3)/share/kpshim/$(name)" &&) true
sed 's|@PREFIX@|$(3)|; s|@LIBDIR@|$(4)|; s|@VERSION@|$(VERSION)|' preload/kpshim.pc.in | \
	install -Dm644 /dev/stdin "$(2)$(4)/pkgconfig/kpshim.pc"
endef

.PHONY: install uninstall
install: all $(addprefix $(BUILD)/,$(PROGRAMS) $(LIBRARIES))
	$(call install_files,$(BUILD),$(DESTDIR),$(PREFIX),$(LIBDIR))
	@$(REFRESH_LOADER)

uninstall:
	rm -f $(foreach path,$(LIBRARIES) $(HELPERS:%=kpshim/%) pkgconfig/kpshim.pc,"$(DESTDIR)$(LIBDIR)/$(path)") \
		$(foreach path,$(PROGRAMS:%=bin/%) $(addprefix share/kpshim/,$(LIBRARIES) $(HELPERS)),"$(DESTDIR)$(PREFIX)/$(path)") \
		$(foreach item,$(DATA),"$(DESTDIR)$(PREFIX)/$(call data_path,$(item))")
	-rmdir "$(DESTDIR)$(PREFIX)/share/kpshim" $(if $(HELPERS),"$(DESTDIR)$(LIBDIR)/kpshim")
	@$(REFRESH_LOADER)

# A bare LD_PRELOAD=libkpshim.so is found through the loader's cache.
REFRESH_LOADER = [ -n "$(DESTDIR)" ] || { \
	/sbin/ldconfig -NXv 2>/dev/null | grep -q '^$(LIBDIR):' && /sbin/ldconfig || [ $@ = uninstall ] || \
	echo "The loader does not know $(LIBDIR): use LD_PRELOAD=$(LIBDIR)/libkpshim.so"; }
