# The simulator, if Valgrind's static libraries are here. Its executable links GPL code.
VALGRIND_PC ?= $(firstword $(wildcard $(addsuffix /pkgconfig/valgrind.pc, \
	/usr/local/lib /usr/lib/$(shell $(CC) -print-multiarch) /usr/lib64 /usr/lib)))
valgrind_fact = $(if $(VALGRIND_PC),$(shell sed -n 's/^$(1)[=:] *//p' $(VALGRIND_PC)))
PLATFORM := $(call valgrind_fact,platform)
ENGINE := $(wildcard $(patsubst %,$(dir $(VALGRIND_PC))../valgrind/lib%-$(PLATFORM).a,coregrind vex gcc-sup))
SIMULATOR := $(if $(ENGINE),$(BUILD)/kpshim-simulator $(BUILD)/vgpreload_core-$(PLATFORM).so)
OVERRIDDEN := vgPlain_arena_memalign vgPlain_di_notify_mmap vgPlain_getenv vgPlain_kill_self sanityCheckIRSB
# It runs with no libc and at a fixed address, so the usual flags for hardening cannot apply.
COMPILE_SIMULATOR = $(CC) -std=gnu11 -I. $(CPPFLAGS) -O2 -g -MMD -MP $(SOURCE_WARNINGS) -U_FORTIFY_SOURCE \
	-fno-stack-protector -fno-builtin -fno-strict-aliasing

.PHONY: simulator
all simulator: $(SIMULATOR)

$(BUILD)/kpshim-simulator: $(call objects,simulator,$(filter-out %/preload.c,$(wildcard simulator/*.c)))
	$(CC) -o $@ $^ -static -no-pie -nodefaultlibs -nostartfiles -u _start $(OVERRIDDEN:%=-Wl,--wrap=%) \
		-Wl,--build-id=none,-Ttext-segment=$(call valgrind_fact,valt_load_address) \
		-Wl,--start-group $(ENGINE) -lgcc -Wl,--end-group

$(BUILD)/obj/simulator/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE_SIMULATOR) -fno-pie -DKP_ENGINE_VERSION='"$(call valgrind_fact,Version)"' -c -o $@ $<

$(BUILD)/vgpreload_core-%.so: simulator/preload.c
	@mkdir -p $(@D)
	$(COMPILE_SIMULATOR) -fPIC -shared -nostdlib -Wl,-Bsymbolic,-z,noseparate-code -o $@ $<
