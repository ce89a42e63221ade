/* What a GPU is, by its PCI id, its report format and its topology. */
#include "formats/i915/i915.h"

/* The file does not hold the generation. The first range that has the id counts. */
static const struct kp_gpu_platform platforms[] = {
	{ 0x0a84, 0x0a84, "BXT", 9, 6 },  { 0x0400, 0x0dff, "HSW", 7, 7 },
	{ 0x1600, 0x16ff, "BDW", 8, 7 },  { 0x22b0, 0x22bf, "CHV", 8, 7 },
	{ 0x1900, 0x19ff, "SKL", 9, 7 },  { 0x1a84, 0x1a85, "BXT", 9, 6 },
	{ 0x5a84, 0x5a85, "BXT", 9, 6 },  { 0x3184, 0x3185, "GLK", 9, 6 },
	{ 0x5900, 0x59ff, "KBL", 9, 7 },  { 0x87c0, 0x87c0, "KBL", 9, 7 },
	{ 0x87ca, 0x87ca, "CFL", 9, 7 },  { 0x3e00, 0x3eff, "CFL", 9, 7 },
	{ 0x9b00, 0x9bff, "CFL", 9, 7 },  { 0x5a40, 0x5a5f, "CNL", 10, 7 },
	{ 0x8a00, 0x8aff, "ICL", 11, 7 }, { 0x4500, 0x45ff, "EHL", 11, 7 },
	{ 0x4e00, 0x4eff, "EHL", 11, 7 }, { 0x9a00, 0x9aff, "TGL", 12, 7 },
	{ 0x4c00, 0x4cff, "RKL", 12, 7 }, { 0x4900, 0x49ff, "DG1", 12, 7 },
	{ 0x4600, 0x46ff, "ADL", 12, 7 }, { 0xa700, 0xa7ff, "ADL", 12, 7 },
	{ 0x5690, 0x56cf, "ACM", 12, 8 }, { 0x4f80, 0x4f8f, "ACM", 12, 8 },
	{ 0x7d00, 0x7dff, "MTL", 12, 8 }, { 0xb640, 0xb640, "MTL", 12, 8 },
};

static void add_counter(struct kp_gpu *gpu, char bank, uint32_t number, uint32_t low, uint32_t high)
{
	struct kp_gpu_counter *counter = &gpu->counters[gpu->nr_counters++];

	*counter = (struct kp_gpu_counter){ "clock", (uint16_t)low, (uint16_t)high };
	if (bank)
		kp_format(counter->name, sizeof(counter->name), "%c%u", bank, number);
}

static void lay_out_counters(struct kp_gpu *gpu)
{
	if (gpu->format != 5)
		add_counter(gpu, 0, 0, 12, 0);
	for (uint32_t i = 0; i < (gpu->format == 5 ? 45U : 36U); i++) {
		const bool is_wide = gpu->format == 12 ? (i >= 4 && i <= 23) || (i >= 28 && i <= 31)
						       : gpu->format != 5 && i <= 31;

		add_counter(gpu, 'A', i, (gpu->format == 5 ? 12 : 16) + 4 * i,
			    is_wide ? 160 + i : 0);
	}
	/* These two fill the gaps among the top bytes. */
	for (uint32_t i = 0; gpu->format == 12 && i < 2; i++)
		add_counter(gpu, 'A', 36 + i, 160 + 24 * i, 0);
	for (uint32_t i = 0; i < 16; i++)
		add_counter(gpu, i < 8 ? 'B' : 'C', i % 8, 192 + 4 * i, 0);
}

int kp_gpu_take_device(struct kp_gpu *gpu, struct kp_bytes body, struct kp_error *err)
{
	gpu->timestamp_hz = kp_take_u64(&body);
	gpu->id = kp_take_u32(&body);
	gpu->revision = kp_take_u32(&body);
	gpu->lowest_hz = kp_take_u32(&body);
	gpu->highest_hz = kp_take_u32(&body);
	kp_take_u64(&body);
	gpu->format = kp_take_u32(&body);
	kp_bytes_text(kp_take(&body, sizeof(gpu->metric_set) - 1), gpu->metric_set,
		      sizeof(gpu->metric_set));
	kp_bytes_text(kp_take(&body, sizeof(gpu->uuid) - 1), gpu->uuid, sizeof(gpu->uuid));
	if (body.overrun || !gpu->timestamp_hz || gpu->platform)
		return kp_fail(err, -EINVAL,
			       "the file is corrupt: its device record is too short, repeated or "
			       "without a frequency");
	if (gpu->format != 5 && (gpu->format < 10 || gpu->format > 12))
		return kp_fail(err, -EINVAL,
			       "its report format is %u; 5, 10, 11 and 12 are supported",
			       gpu->format);
	kp_each_in(platform, platforms, KP_LENGTH(platforms))
		if (!gpu->platform && gpu->id >= platform->first_id && gpu->id <= platform->last_id)
			gpu->platform = platform;
	if (!gpu->platform)
		return kp_fail(err, -EINVAL, "its GPU, PCI id 0x%x, is of no known generation",
			       gpu->id);
	lay_out_counters(gpu);
	return 0;
}

static bool has_bit(struct kp_bytes *maps, size_t offset, size_t bit)
{
	maps->overrun |= offset + bit / 8 >= maps->left;
	return !maps->overrun && maps->at[offset + bit / 8] >> bit % 8 & 1;
}

bool kp_gpu_take_topology(struct kp_gpu *gpu, struct kp_bytes body)
{
	enum {
		SLICES = 1,
		SUBSLICES,
		UNITS,
		SUBSLICE_OFFSET,
		SUBSLICE_STRIDE,
		UNIT_OFFSET,
		UNIT_STRIDE,
		NR_FIELDS
	};
	size_t field[NR_FIELDS];

	kp_each_in(value, field, NR_FIELDS)
		*value = kp_take_u16(&body);
	if (field[SLICES] > KP_LENGTH(gpu->subslice_masks) || field[SUBSLICES] > 64 ||
	    field[UNITS] > 64)
		return false;
	gpu->subslices_per_slice = (uint32_t)field[SUBSLICES];
	gpu->nr_execution_units = 0;
	for (size_t slice = 0; slice < field[SLICES]; slice++) {
		gpu->slice_mask |= (uint32_t)has_bit(&body, 0, slice) << slice;
		for (size_t sub = 0; sub < field[SUBSLICES]; sub++) {
			gpu->subslice_masks[slice] |=
				(uint64_t)has_bit(&body,
						  field[SUBSLICE_OFFSET] +
							  slice * field[SUBSLICE_STRIDE],
						  sub)
				<< sub;
			for (size_t unit = 0; unit < field[UNITS]; unit++)
				gpu->nr_execution_units +=
					has_bit(&body,
						field[UNIT_OFFSET] + (slice * field[SUBSLICES] +
								      sub) * field[UNIT_STRIDE],
						unit);
		}
	}
	return !body.overrun;
}

/* GtSlice1, GtSlice1XeCore2 or GtSlice1DualSubslice2. */
static bool unit_presence(const struct kp_gpu *gpu, const char *name, uint64_t *value)
{
	uint64_t slice, sub;
	const char *rest = kp_after(name, "GtSlice");

	rest = rest ? kp_scan_number(rest, 10, &slice) : NULL;
	if (!rest || (*rest && !kp_parse_number(rest + strcspn(rest, "0123456789"), 10, &sub)))
		return false;
	*value = slice < KP_LENGTH(gpu->subslice_masks) &&
		 (*rest ? sub < 64 && gpu->subslice_masks[slice] >> sub & 1
			: gpu->slice_mask >> slice & 1);
	return true;
}

bool kp_gpu_value(const struct kp_gpu *gpu, const char *name, uint64_t *value)
{
	const uint32_t bits_per_slice = gpu->platform->generation < 11 ? 3 : 8;
	uint64_t subslices = 0;
	char word[80];

	for (uint32_t slice = 0;
	     slice < KP_LENGTH(gpu->subslice_masks) && slice * bits_per_slice < 64; slice++)
		subslices |= gpu->subslice_masks[slice] << slice * bits_per_slice;

	uint64_t nr_subslices = 0;

	kp_each_in(mask, gpu->subslice_masks, KP_LENGTH(gpu->subslice_masks))
		nr_subslices += (uint64_t)__builtin_popcountll(*mask);

	const struct {
		const char *names;
		uint64_t value;
	} values[] = {
		{ " GpuTimestampFrequency ", gpu->timestamp_hz },
		{ " GpuMinFrequency ", gpu->lowest_hz },
		{ " GpuMaxFrequency ", gpu->highest_hz },
		{ " SkuRevisionId ", gpu->revision },
		{ " EuCoresTotalCount VectorEngineTotalCount ", gpu->nr_execution_units },
		{ " EuSlicesTotalCount SliceTotalCount ",
		  (uint64_t)__builtin_popcount(gpu->slice_mask) },
		{ " EuSubslicesTotalCount EuDualSubslicesTotalCount XeCoreTotalCount "
		  "VectorEnginePerXeCoreCount ",
		  nr_subslices },
		{ " EuDualSubslicesSlice0123Count ",
		  (uint64_t)__builtin_popcountll(
			  subslices & ((UINT64_C(1) << gpu->subslices_per_slice / 2) - 1)) },
		{ " EuThreadsCount VectorEngineThreadsCount ", gpu->platform->nr_threads },
		{ " SliceMask GtSliceMask XeCoreMask GtXeCoreMask ", gpu->slice_mask },
		{ " SubsliceMask DualSubsliceMask GtSubsliceMask GtDualSubsliceMask ", subslices },
		{ " QueryMode ", 0 },
	};

	kp_format(word, sizeof(word), " %s ", name);
	for (size_t i = 0; i < KP_LENGTH(values); i++) {
		if (strstr(values[i].names, word)) {
			*value = values[i].value;
			return true;
		}
	}
	return unit_presence(gpu, name, value);
}
