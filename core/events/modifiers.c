/* The letters after an event's name, as in cycles:uk. */
#include "core/events/names.h"

bool kp_apply_modifiers(struct perf_event_attr *attr, const char *letters)
{
	struct perf_event_attr changed = *attr;
	bool user = false, kernel = false, hypervisor = false, guest = false, host = false;

	for (; *letters; letters++) {
		/* Only h and H differ by case; H is the host. */
		switch (*letters == 'H' ? 'H' : kp_lower(*letters)) {
		case 'u':
			user = true;
			break;
		case 'k':
			kernel = true;
			break;
		case 'h':
			hypervisor = true;
			break;
		case 'g':
			guest = true;
			break;
		case 'H':
			host = true;
			break;
		case 'i':
			changed.exclude_idle = 1;
			break;
		case 'd':
			changed.pinned = 1;
			break;
		case 'p': /* precision matters to samples' addresses only */
		case 'w': /* every group here is weak */
		case ':':
			break;
		default:
			return false;
		}
	}
	if (user || kernel || hypervisor) {
		changed.exclude_user = !user;
		changed.exclude_kernel = !kernel;
		changed.exclude_hv = !hypervisor;
	}
	if (guest || host) {
		changed.exclude_guest = !guest;
		changed.exclude_host = !host;
	}
	*attr = changed;
	return true;
}
