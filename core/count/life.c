/* How a thread's life divides, from accounts that are each a little off. */
#include "core/count/account.h"

#define BIT(name) KP_ACCOUNT_BIT(KP_ACCOUNT_##name)
#define FOR_CPU_TIMES (BIT(LIFE_NS) | BIT(CPU_NS) | BIT(USER_NS) | BIT(SYSTEM_NS))
#define FOR_WAITS (BIT(LIFE_NS) | BIT(CPU_NS) | BIT(RUN_QUEUE_NS) | BIT(VOLUNTARY_SWITCHES))

uint64_t kp_accounts_behind(enum kp_account account)
{
	if (account == KP_ACCOUNT_USER_NS || account == KP_ACCOUNT_SYSTEM_NS)
		return FOR_CPU_TIMES;
	return account == KP_ACCOUNT_RUN_QUEUE_NS || account == KP_ACCOUNT_LIFE_NS
		       ? FOR_WAITS
		       : KP_ACCOUNT_BIT(account);
}

/* /proc has whole ticks, so it can be behind an earlier getrusage(). */
static uint64_t at_least_zero(uint64_t difference)
{
	return difference >> 63 ? 0 : difference;
}

/* The CPU time is exact, and the kernel's ticks only tell in which proportion it divides. */
static uint64_t system_part(const uint64_t *block, uint64_t cpu_ns)
{
	const uint64_t user_ns = at_least_zero(block[KP_ACCOUNT_USER_NS]),
		       system_ns = at_least_zero(block[KP_ACCOUNT_SYSTEM_NS]);

	return system_ns ? (uint64_t)((kp_u128)cpu_ns * system_ns / (user_ns + system_ns)) : 0;
}

bool kp_account_value(const uint64_t block[KP_ACCOUNT_WORDS], enum kp_account account,
		      uint64_t *value)
{
	const uint64_t life_ns = at_least_zero(block[KP_ACCOUNT_LIFE_NS]);
	const uint64_t cpu_ns = KP_MIN(at_least_zero(block[KP_ACCOUNT_CPU_NS]), life_ns),
		       off_ns = life_ns - cpu_ns;
	/* This also covers a wait that still goes on, which schedstat lacks until it is over. */
	const bool never_blocked = !(block[0] & (BIT(VOLUNTARY_SWITCHES) | KP_MAY_START_BLOCKED)) &&
				   !block[KP_ACCOUNT_VOLUNTARY_SWITCHES];
	const uint64_t queue_ns =
		never_blocked ? off_ns
			      : KP_MIN(at_least_zero(block[KP_ACCOUNT_RUN_QUEUE_NS]), off_ns);

	switch (account) {
	case KP_ACCOUNT_USER_NS:
	case KP_ACCOUNT_SYSTEM_NS:
		*value = account == KP_ACCOUNT_USER_NS ? cpu_ns - system_part(block, cpu_ns)
						       : system_part(block, cpu_ns);
		return !(block[0] & FOR_CPU_TIMES);
	case KP_ACCOUNT_RUN_QUEUE_NS:
	case KP_ACCOUNT_LIFE_NS:
		*value = account == KP_ACCOUNT_RUN_QUEUE_NS ? queue_ns : off_ns - queue_ns;
		return !(block[0] &
			 (BIT(LIFE_NS) | BIT(CPU_NS) | (never_blocked ? 0 : BIT(RUN_QUEUE_NS))));
	default:
		*value = at_least_zero(block[account]);
		return !(block[0] & KP_ACCOUNT_BIT(account));
	}
}
