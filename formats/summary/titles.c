/* What a thread goes by where its name does not tell its process from the others. */
#include "formats/summary/summary.h"

#include <string.h>

static const char *own_label(const struct kp_row *row, enum kp_grouping by)
{
	return by == KP_BY_PROCESS && row->program ? row->program : row->name;
}

struct kp_index kp_ambiguous_labels(struct kp_arena *arena, const struct kp_rows *rows,
				    enum kp_grouping by)
{
	KP_LIST(const struct kp_row *) firsts = { 0 };
	struct kp_index labels = { 0 }, ambiguous = { 0 };

	kp_each_in(row, rows->items, by == KP_BY_THREAD || by == KP_BY_PROCESS ? rows->length : 0) {
		const char *label = own_label(row, by);

		if (!label || !row->command)
			continue;

		const size_t at = kp_index_add_text(arena, &labels, label);

		if (at >= firsts.length)
			*kp_push(arena, &firsts) = row;
		else if (firsts.items[at]->pid != row->pid &&
			 !kp_equal(firsts.items[at]->command, row->command))
			kp_index_add_text(arena, &ambiguous, label);
	}
	return ambiguous;
}

const char *kp_telling_label(struct kp_arena *arena, const struct kp_index *ambiguous,
			     const struct kp_row *row, const char *label)
{
	const char *command = row->command;

	if (!command || kp_index_find(ambiguous, label, strlen(label)) == KP_NOT_FOUND)
		return label;
	for (const char *c = command; *row->command == '/' && *c && *c != ' '; c++)
		command = *c == '/' ? c + 1 : command;
	return row->tid == row->pid || kp_after(command, label)
		       ? command
		       : kp_print(arena, "%s: %s", label, command);
}

static const char *thread_label(struct kp_arena *arena, const struct kp_report *report,
				const struct kp_row *part)
{
	const struct kp_index ambiguous =
		kp_ambiguous_labels(arena, &report->threads, KP_BY_THREAD);

	kp_each(row, &report->threads)
		if (row->pid == part->pid && row->tid == part->tid && row->name)
			return kp_telling_label(arena, &ambiguous, row, row->name);
	return part->name ? part->name : "";
}

const char *kp_owner_label(struct kp_arena *arena, const struct kp_report *report, size_t event,
			   size_t first, size_t end)
{
	KP_LIST(uint64_t) sums = { 0 };
	struct kp_index threads = { 0 };
	const struct kp_row *owner = NULL;
	uint64_t most = 0;

	kp_each_in(interval, report->intervals.items + first, end - first) {
		kp_each(row, &interval->threads) {
			const size_t at =
				kp_index_add(arena, &threads, (int64_t[]){ row->pid, row->tid },
					     2 * sizeof(int64_t));
			uint64_t *sum = at < sums.length ? &sums.items[at] : kp_push(arena, &sums);

			*sum += row->counts[event].value;
			owner = *sum > most ? row : owner;
			most = KP_MAX(most, *sum);
		}
	}
	return owner ? kp_print(arena, "%ld %s", owner->tid, thread_label(arena, report, owner))
		     : NULL;
}
