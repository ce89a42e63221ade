#include "preload/boot/settings.h"

#include "core/base/file.h"
#include "core/base/sys.h"
#include "core/base/text.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

struct reader {
	char *const *envp;
	struct kp_arena *arena;
	struct kp_strings *warnings;
	uint64_t hash; /* of every value read */
};

static const char *raw_value(const struct reader *reader, const char *name)
{
	const char *entry = reader->envp[kp_environment_find(reader->envp, name)];

	return entry ? entry + strlen(name) + 1 : NULL;
}

/* A trimmed copy; NULL if unset or empty. */
static const char *value_of(struct reader *reader, const char *name)
{
	const char *raw = raw_value(reader, name);
	char *copy = raw ? kp_arena_copy(reader->arena, raw) : NULL;
	const char *value = copy ? kp_trim(copy) : "";

	reader->hash = kp_hash_setting(reader->hash, value);
	return *value ? value : NULL;
}

/* The position of the value among `words`, or `fallback`. */
static int read_choice(struct reader *reader, const char *name, const char *words, int fallback,
		       const char *advice)
{
	const char *value = value_of(reader, name);
	char copy[64], *rest = copy;
	int position = 0;

	if (!value)
		return fallback;
	kp_format(copy, sizeof(copy), "%s", words);
	for (const char *word; (word = kp_next_item(&rest, ',')); position++)
		if (kp_equal_any_case(value, word))
			return position;
	kp_strings_addf(reader->arena, reader->warnings, "%s: '%.*s' is ignored; use %s", name, 80,
			value, advice);
	return fallback;
}

static bool read_switch(struct reader *reader, const char *name, bool fallback)
{
	return read_choice(reader, name, "0,1,no,yes,off,on,false,true", fallback, "0 or 1") % 2;
}

static int read_signal(struct reader *reader)
{
	const char *value = value_of(reader, "KPSHIM_SIGNAL");
	const int number = value ? kp_signal_parse(value) : SIGUSR1;

	if (!value || !number || kp_signal_can_snapshot(number))
		return number;
	kp_strings_addf(reader->arena, reader->warnings,
			"KPSHIM_SIGNAL: '%.*s' %s, so USR1 is used; try USR2, RTMIN+3 or none", 80,
			value, number < 0 ? "is no signal" : "cannot ask for snapshots");
	return SIGUSR1;
}

static const char *absolute_output(struct kp_arena *arena, const char *typed)
{
	char directory[KP_PATH_SIZE] = { 0 };

	if (*typed == '/' || kp_sys(SYS_getcwd, directory, sizeof(directory)) < 0 ||
	    *directory != '/')
		return typed;

	char *path = kp_arena_take(arena, 2 * strlen(directory) + strlen(typed) + 2), *end = path;

	if (!path)
		return typed;
	for (const char *c = directory; *c; c++) {
		if (*c == '%')
			*end++ = '%';
		*end++ = *c;
	}
	*end++ = '/';
	memcpy(end, typed, strlen(typed) + 1);
	return path;
}

/* Being first only matters for a file's name, and the look at /proc is not free. */
static uint64_t pid_namespace(const char *output)
{
	struct stat status = { 0 };

	if (!kp_ends_with(output, "/"))
		kp_sys_long(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &status, 0);
	return status.st_ino;
}

static void join_run(struct kp_settings *settings, struct reader *reader)
{
	const char *output = value_of(reader, "KPSHIM_OUTPUT");
	const uint64_t output_hash = kp_run_hash(output, settings->benchmark),
		       pid = (uint64_t)kp_sys(SYS_getpid);
	struct kp_run *run = &settings->run;

	if (kp_run_parse(raw_value(reader, "KPSHIM_RUN"), run) && run->output_hash == output_hash) {
		run->output = kp_arena_format(reader->arena, "%s", run->output);
		settings->is_root =
			run->root_pid == pid && run->root_namespace == pid_namespace(run->output);
	} else {
		settings->output = output ? output : "./";
		settings->is_root = true;
		*run = (struct kp_run){ .id = kp_random(),
					.root_pid = pid,
					.output_hash = output_hash,
					.root_namespace = pid_namespace(settings->output),
					.output = absolute_output(reader->arena,
								  output ? output : "") };
	}
	settings->is_news = run->settings_hash != reader->hash;
	run->settings_hash = reader->hash;
	if (settings->is_news)
		settings->run_variable = kp_run_format(reader->arena, run);
}

void kp_settings_read(struct kp_settings *settings, char *const *envp, struct kp_arena *arena,
		      struct kp_strings *warnings)
{
	struct reader reader = { envp, arena, warnings, 0 };
	const char *path = (const char *)getauxval(AT_EXECFN);

	settings->program =
		kp_arena_format(arena, "%.*s", 100, path ? kp_basename(path) : "unknown");
	settings->events = value_of(&reader, "KPSHIM_EVENTS");
	settings->benchmark = value_of(&reader, "KPSHIM_NAME");
	settings->only = value_of(&reader, "KPSHIM_ONLY");
	settings->source =
		(enum kp_source)read_choice(&reader, "KPSHIM_SOURCE", "auto,perf,accounting",
					    KP_SOURCE_AUTO, "auto, perf or accounting");
	settings->signal = read_signal(&reader);
	settings->with_args = read_switch(&reader, "KPSHIM_ARGS", true);
	settings->with_stacks = read_switch(&reader, "KPSHIM_STACKS", false);
	settings->catches_fatal = read_switch(&reader, "KPSHIM_CATCH", true);
	settings->marks_losses = kp_equal(raw_value(&reader, "KPSHIM_MARK_LOSSES"), "1");
	settings->rank = kp_find_rank(envp);
	kp_tags_parse(arena, value_of(&reader, "KPSHIM_TAGS"), &settings->tags, warnings);
	join_run(settings, &reader);
}

static bool matches(const char *glob, const char *text)
{
	return !kp_libc()->fnmatch(glob, text, 0);
}

bool kp_settings_select(const struct kp_settings *settings, const char *path,
			struct kp_arena *arena)
{
	char *rest = settings->only ? kp_arena_copy(arena, settings->only) : NULL;
	bool has_globs = false;

	for (const char *glob; (glob = kp_next_item(&rest, ',')); has_globs = true)
		if (path && (matches(glob, kp_basename(path)) || matches(glob, path)))
			return true;
	return !has_globs;
}
