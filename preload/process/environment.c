/* Tells descendants of the run. */
#include "preload/process/process.h"

#include <string.h>

/* Some programs look for the auxiliary vector behind the environment, so it moves along. */
static size_t trailer_size(char *const *end)
{
	const ElfW(auxv_t) *first = (const void *)(end + 1), *entry = first;

	if (environ != kp_config.argv + kp_config.argc + 1)
		return 0;
	while (entry->a_type != AT_NULL)
		entry++;
	return (size_t)(entry + 1 - first) * sizeof(*entry);
}

void kp_publish_run(void)
{
	static atomic_bool is_published;
	/* Among our variables, a leak checker finds what the environment points to. */
	static char *usual[192];
	char *variable = (char *)kp_config.settings.run_variable;

	if (!variable || !environ || is_published || atomic_exchange(&is_published, true))
		return;

	char **place = &environ[kp_environment_find(environ, "KPSHIM_RUN")];

	if (*place) {
		*place = variable;
		return;
	}

	/* setenv() would call the host's malloc. Ours is first: setproctitle() sizes up the last.
	 */
	const size_t size = (size_t)(place - environ + 1) * sizeof(char *) + trailer_size(place);
	char **extended = size < sizeof(usual) ? usual : kp_map(sizeof(char *) + size, MAP_PRIVATE);

	if (!extended)
		return;
	extended[0] = variable;
	memcpy(extended + 1, environ, size);
	environ = extended;
}
