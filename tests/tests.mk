# The test runner, and the programs that the tests run.
TEST_SOURCES := $(wildcard tests/unit/*.c tests/support/*.c)
SCENARIOS := $(wildcard tests/scenarios/*.sh)
HOSTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/hosts/*.c))

.PHONY: hosts
hosts: $(HOSTS)
test-programs: hosts $(BUILD)/tests/run

$(BUILD)/tests/run: $(call objects,tests,$(TEST_SOURCES)) $(BUILD)/obj/scenarios.o $(BUILD)/obj/libcore.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lcriterion $(COMMAND_LIBRARIES)

$(BUILD)/obj/tests/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(WARNINGS) -c -o $@ $<

# The folder is a prerequisite because it changes when a file is removed.
$(BUILD)/obj/scenarios.c: tests/support/list_scenarios.awk tests/scenarios $(SCENARIOS)
	@mkdir -p $(@D)
	awk -f $< $(SCENARIOS) >$@

$(BUILD)/obj/scenarios.o: $(BUILD)/obj/scenarios.c
	$(COMPILE) $(WARNINGS) -O0 -c -o $@ $<

$(BUILD)/tests/hosts/%: tests/hosts/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(WARNINGS) -O2 -g -fomit-frame-pointer -Wl,-z,now -o $@ $< $(HOST_FLAGS)

$(BUILD)/tests/hosts/library.so: tests/hosts/library.cpp
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(WARNINGS) -shared -fPIC -Wl,-soname,library.so -o $@ $<

$(BUILD)/tests/hosts/work: HOST_FLAGS = -fno-pie -no-pie
$(BUILD)/tests/hosts/json_user: HOST_FLAGS = -ljansson
$(BUILD)/tests/hosts/early: HOST_FLAGS = $(BUILD)/tests/hosts/library.so '-Wl,-rpath,$$ORIGIN'
$(BUILD)/tests/hosts/early: $(BUILD)/tests/hosts/library.so

.PHONY: bench-programs fuzzers
bench-programs: hosts $(addprefix $(BUILD)/tests/bench/,floor.so load once)

$(BUILD)/tests/bench/floor.so: tests/bench/floor.c
	@mkdir -p $(@D)
	$(COMPILE) $(WARNINGS) -shared -fPIC -Wl,-z,now -o $@ $<

$(BUILD)/tests/bench/%: tests/bench/%.c
	@mkdir -p $(@D)
	$(COMPILE) $(WARNINGS) -o $@ $<

# scripts/fuzz gives these clang, and the sanitizers' flags.
fuzzers: $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))

$(BUILD)/tests/fuzz/%: tests/fuzz/%.c $(BUILD)/obj/libcore.a
	@mkdir -p $(@D)
	$(COMPILE) $(WARNINGS) -fsanitize=fuzzer -o $@ $< $(BUILD)/obj/libcore.a $(COMMAND_LIBRARIES)
