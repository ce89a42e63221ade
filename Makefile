# Everything that is made goes to $(BUILD).
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
BUILD ?= build
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g

VERSION := $(shell sed -n 's/.*KP_VERSION "\(.*\)"/\1/p' core/base/base.h)
WARNINGS := -Wall -Wextra
SOURCE_WARNINGS := $(WARNINGS) -Wmissing-prototypes -Wstrict-prototypes -Wshadow $(STRICT)
COMPILE = $(CC) -std=gnu11 -D_GNU_SOURCE -I. $(CPPFLAGS) $(CFLAGS) -MMD -MP

objects = $(patsubst %.c,$(BUILD)/obj/$(1)/%.o,$(2))

SHIM_LAYERS := libc process fds table report hooks boot
SHIM_SOURCES := $(wildcard $(SHIM_LAYERS:%=preload/%/*.c) core/count/*.c) \
	$(filter-out %/pfm_linked.c,$(wildcard core/events/*.c)) \
	$(addprefix core/base/,arena.c error.c file.c format.c text.c) \
	$(addprefix core/report/,report.c count.c host.c run.c) formats/json/write.c formats/json/fields.c
CORE_SOURCES := $(wildcard core/*/*.c formats/*.c formats/*/*.c)
COMMAND_LIBRARIES := -ljansson -lpfm -lunwind-generic -ldw -lelf -liberty -lzstd -lexpat -lyaml -lm -pthread
EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))

.PHONY: all shim hpc command examples test-programs dist clean
.DELETE_ON_ERROR:
all: shim hpc command examples
shim: $(BUILD)/libkpshim.so
hpc: $(BUILD)/libkpshim-hpc.so
command: $(BUILD)/kpshim
examples: $(EXAMPLES)

$(BUILD)/obj/%.checked:
	@scripts/check-dependencies $* $(CC) $(CPPFLAGS) $(LDFLAGS)
	@mkdir -p $(@D) && touch $@
.PRECIOUS: $(BUILD)/obj/%.checked

# The private jansson has its own allocator, seed and snprintf, which make it safe in a handler.
$(BUILD)/libkpshim.so: $(call objects,shim,$(SHIM_SOURCES))
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -nostartfiles -o $@ $^ -l:libjansson.a \
		-Wl,-soname,libkpshim.so,--exclude-libs,ALL,--gc-sections,--no-undefined \
		-Wl,-Bsymbolic-functions,--version-script=preload/exports.map \
		-Wl,-z,initfirst,-z,now,-z,nodelete,-z,noseparate-code,--sort-section=alignment \
		-Wl,--wrap=snprintf,--wrap=__snprintf_chk

# With -fexceptions, as Fedora builds, every host would have to load libgcc_s.
$(BUILD)/obj/shim/%.o: %.c | $(BUILD)/obj/shim.checked
	@mkdir -p $(@D)
	$(COMPILE) $(SOURCE_WARNINGS) -U_FORTIFY_SOURCE -U_FILE_OFFSET_BITS -U_TIME_BITS -fPIC -fno-plt \
		-fno-exceptions -fvisibility=hidden -ffunction-sections -fdata-sections $(OWN_FLAGS) -c -o $@ $<

$(call objects,shim,preload/libc/strings.c): OWN_FLAGS := -ffreestanding -fno-builtin -fno-lto
# Sanitizers walk frame pointers through the hooks.
$(call objects,shim,$(wildcard preload/hooks/*.c)): OWN_FLAGS := -fno-omit-frame-pointer

$(BUILD)/libkpshim-hpc.so: $(call objects,hpc,$(wildcard preload/hpc/*.c))
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -nostartfiles -o $@ $^ \
		-Wl,-soname,libkpshim-hpc.so,--no-undefined,-z,now,-z,nodelete,-z,noseparate-code

# Exceptions pass through its frames. Link-time optimization cannot see what its assembly uses.
$(BUILD)/obj/hpc/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(SOURCE_WARNINGS) -U_FORTIFY_SOURCE -fPIC -fvisibility=hidden -ffreestanding -fno-lto \
		-fno-exceptions -fasynchronous-unwind-tables -c -o $@ $<

$(BUILD)/kpshim: $(call objects,command,$(wildcard cli/*.c cli/*/*.c)) $(BUILD)/obj/libcore.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(COMMAND_LIBRARIES)

$(BUILD)/obj/libcore.a: $(call objects,command,$(CORE_SOURCES))
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/obj/command/%.o: %.c | $(BUILD)/obj/command.checked
	@mkdir -p $(@D)
	$(COMPILE) $(SOURCE_WARNINGS) $(DEFINES) -c -o $@ $<

$(call objects,command,formats/html/page.c): $(wildcard $(addprefix formats/html/,*.html *.css *.js */*.js))

$(BUILD)/examples/%: examples/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(SOURCE_WARNINGS) -idirafter preload $(LDFLAGS) -pthread -o $@ $<

include simulator/simulator.mk workload/workload.mk
include tests/tests.mk
include packaging/install.mk packaging/release.mk

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=kpshim-$(VERSION)/ -o $(BUILD)/kpshim-$(VERSION).tar.gz HEAD
	@echo $(BUILD)/kpshim-$(VERSION).tar.gz

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -name '*.d' -type f -not -path '$(BUILD)/guest/*' 2>/dev/null)
