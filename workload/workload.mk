# The known work of `kpshim doctor --verify`.
WORKLOAD := $(BUILD)/kpshim-workload
command: $(WORKLOAD)

# Before glibc 2.34, threads and dlsym are in these. A newer glibc would leave them out.
OLD_LIBRARIES = $(if $(findstring KP_OLDEST,$(shell $(CC) $(CPPFLAGS) -dM -E -include workload/oldest.h -xc /dev/null)), \
	-l:libpthread.so.0 -l:libdl.so.2)

$(WORKLOAD): workload/workload.c
	@mkdir -p $(@D)
	$(COMPILE) $(SOURCE_WARNINGS) -U_FORTIFY_SOURCE -fno-lto $(LDFLAGS) -o $@ $< -pthread \
		-Wl,-z,now,--no-as-needed $(OLD_LIBRARIES) -ldl
