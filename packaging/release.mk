# The tarball and the Debian package. install.mk lists what they hold.
RELEASE := $(BUILD)/release
STATIC := $(BUILD)/obj/static
STAGE := $(BUILD)/obj/stage
TARBALL_NAME := kpshim-$(VERSION)-linux-$(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
TARBALL := $(RELEASE)/$(TARBALL_NAME).tar.gz
DEB := $(RELEASE)/kpshim_$(VERSION)_$(shell dpkg --print-architecture 2>/dev/null).deb
PACKAGED := $(WORKLOAD) $(SIMULATOR) $(LIBRARIES:%=$(BUILD)/%) $(DATA_SOURCES) LICENSE $(wildcard packaging/*.mk packaging/*.sh)

# What the static archives of elfutils and libunwind need in turn.
STATIC_LIBRARIES = $(COMMAND_LIBRARIES) -lunwind -lz -llzma -lbz2 -pthread

.PHONY: release tarball deb
release: $(RELEASE)/SHA256SUMS
	$(if $(SIMULATOR),,@echo "This release has no simulator: install the package valgrind, and make it again." >&2)
tarball: $(TARBALL)
deb: $(DEB)

$(RELEASE)/SHA256SUMS: $(TARBALL) $(DEB)
	cd $(@D) && sha256sum $(^F) >$(@F)

# Each of PROGRAMS names its objects here. The linker's map tells whose notices must be shipped.
$(STATIC)/kpshim: $(call objects,command,$(wildcard cli/*.c cli/*/*.c) packaging/static.c) $(BUILD)/obj/libcore.a

$(PROGRAMS:%=$(STATIC)/%): | $(BUILD)/obj/static.checked
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -o $@ $^ -Wl,--gc-sections,--wrap=dlopen,-Map=$@.map \
		-Wl,--start-group $(STATIC_LIBRARIES) -Wl,--end-group

$(TARBALL): $(PROGRAMS:%=$(STATIC)/%) $(PACKAGED) packaging/make-tarball
	rm -rf $(STAGE)/$(TARBALL_NAME)
	$(call install_files,$(STATIC),$(STAGE)/$(TARBALL_NAME),,/lib)
	ENGINE='$(firstword $(ENGINE))' CC='$(CC) $(LDFLAGS)' packaging/make-tarball $(STAGE)/$(TARBALL_NAME) $@ $(PROGRAMS:%=$(STATIC)/%.map)

$(DEB): $(PROGRAMS:%=$(BUILD)/%) $(PACKAGED) packaging/make-deb $(wildcard packaging/debian/*) | $(BUILD)/obj/deb.checked
	rm -rf $(STAGE)/deb
	$(call install_files,$(BUILD),$(STAGE)/deb/debian/kpshim,/usr,/usr/lib/$(shell dpkg-architecture -qDEB_HOST_MULTIARCH))
	ENGINE='$(firstword $(ENGINE))' CC='$(CC) $(LDFLAGS)' packaging/make-deb $(STAGE)/deb $@ $(VERSION)
