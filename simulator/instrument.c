/* A block is cut into sites at its exits and jumps. Running a site adds 1 to one word. */
#include "simulator/instrument.h"

#include "simulator/cache.h"
#include "simulator/decode.h"

/* The engine's blocks have at most 100 instructions. */
#define MOST_STEPS 128

struct builder {
	IRSB *out;
	IRExpr *counts; /* the running thread's chunk */
	/* The present site, if it has steps: */
	struct kp_spot site_spot;
	struct kp_site_step *steps;
	uint16_t nr_steps;
	uint32_t first_slot;
	/* The present instruction: */
	Addr address, end;
	struct kp_spot spot;
	enum kp_instruction_kind kind;
	bool is_counted;
	bool has_swap;
	IRExpr *loaded_from;
	uint64_t fetched_line;
};

static IRExpr *word(uint64_t value)
{
	return IRExpr_Const(IRConst_U64(value));
}

static IRExpr *assign(const struct builder *builder, IRType type, IRExpr *value)
{
	const IRTemp temporary = newIRTemp(builder->out->tyenv, type);

	addStmtToIRSB(builder->out, IRStmt_WrTmp(temporary, value));
	return IRExpr_RdTmp(temporary);
}

static IRExpr *compute(const struct builder *builder, IROp operation, IRExpr *left, IRExpr *right)
{
	return assign(builder, Ity_I64, IRExpr_Binop(operation, left, right));
}

static IRExpr *load(const struct builder *builder, IRExpr *address)
{
	return assign(builder, Ity_I64, IRExpr_Load(Iend_LE, Ity_I64, address));
}

static IRExpr *shift(const struct builder *builder, IROp operation, IRExpr *value, uint8_t bits)
{
	return compute(builder, operation, value, IRExpr_Const(IRConst_U8(bits)));
}

/* With an address of its own, the load is folded into the addition. */
static void add_to(const struct builder *builder, size_t offset, IRExpr *amount)
{
	IRExpr *before = load(builder, compute(builder, Iop_Add64, builder->counts, word(offset)));
	IRExpr *after = compute(builder, Iop_Add64, before, amount);

	addStmtToIRSB(builder->out,
		      IRStmt_Store(Iend_LE,
				   compute(builder, Iop_Add64, builder->counts, word(offset)),
				   after));
}

/* The present instruction's, in a new site if none is open. */
static struct kp_site_step *step_of(struct builder *builder)
{
	if (!builder->nr_steps) {
		builder->first_slot = kp_nr_sites * kp_image->nr_slots;
		builder->site_spot = builder->spot;
	}

	const uint16_t offset = (uint16_t)(builder->spot.offset - builder->site_spot.offset);

	if (!builder->nr_steps || builder->steps[builder->nr_steps - 1].offset != offset) {
		tl_assert(builder->nr_steps < MOST_STEPS);
		builder->steps[builder->nr_steps++] = (struct kp_site_step){ .offset = offset };
	}
	return &builder->steps[builder->nr_steps - 1];
}

/* `condition` is NULL for always. */
static void close_site(struct builder *builder, IRExpr *condition)
{
	if (!builder->nr_steps)
		return;

	const struct kp_site_record *site =
		kp_site_add(builder->site_spot, builder->steps, builder->nr_steps);
	IRExpr *times =
		condition ? assign(builder, Ity_I64, IRExpr_Unop(Iop_1Uto64, condition)) : NULL;

	add_to(builder,
	       offsetof(struct kp_counts_chunk, slots) + builder->first_slot * sizeof(uint64_t),
	       times ? times : word(1));
	for (size_t i = 0; kp_keeps_totals && i < KP_NR_FIXED; i++)
		if (site->amounts[i] && kp_options.quantities >> i & 1)
			add_to(builder,
			       offsetof(struct kp_counts_chunk, running) + i * sizeof(uint64_t),
			       times ? times : word(site->amounts[i]));
	builder->nr_steps = 0;
}

static void call(const struct builder *builder, void *function, IRExpr **arguments, IRExpr *guard)
{
	IRDirty *helper =
		unsafeIRDirty_0_N(0, "kpshim", VG_(fnptr_to_fnentry)(function), arguments);

	if (guard)
		helper->guard = guard;
	addStmtToIRSB(builder->out, IRStmt_Dirty(helper));
}

static bool models_caches(void)
{
	return kp_image->nr_slots > 1;
}

static void fetch(struct builder *builder)
{
	const uint64_t first = builder->address >> KP_LINE_BITS,
		       last = (builder->end - 1) >> KP_LINE_BITS;
	IRExpr *guard = NULL;

	if (!models_caches() || (first == builder->fetched_line && last == first))
		return;
	builder->fetched_line = last;
	step_of(builder);
	if (first == last) {
		IRExpr *latest =
			load(builder, word((Addr)kp_code_lines[first % KP_FIRST_LEVEL_SETS]));

		guard = assign(builder, Ity_I1, IRExpr_Binop(Iop_CmpNE64, latest, word(first)));
	}
	call(builder, kp_cache_fetch,
	     mkIRExprVec_2(word(builder->address),
			   word(kp_access(builder->first_slot, KP_FETCH_MISSES,
					  (uint32_t)(builder->end - builder->address)))),
	     guard);
}

/* The set is that of its first byte and the line that of its last, so one that spans two fails. */
static IRExpr *is_not_latest(const struct builder *builder, IRExpr *address, uint32_t size)
{
	_Static_assert(sizeof(kp_data_lines[0]) == 1 << KP_LINE_BITS,
		       "a set is as large as a line");
	IRExpr *set = compute(builder, Iop_And64, address,
			      word((KP_FIRST_LEVEL_SETS - 1) << KP_LINE_BITS));
	IRExpr *latest = load(builder, compute(builder, Iop_Add64, set, word((Addr)kp_data_lines)));
	IRExpr *line = shift(builder, Iop_Shr64,
			     compute(builder, Iop_Add64, address, word(size - 1)), KP_LINE_BITS);

	return assign(builder, Ity_I1, IRExpr_Binop(Iop_CmpNE64, latest, line));
}

/* `guard` is NULL for always. A masked vector access counts as made, lane by lane. */
static void access_memory(struct builder *builder, enum kp_quantity_index kind, IRExpr *address,
			  int size, IRExpr *guard)
{
	const bool writes_back = kind == KP_STORES && builder->loaded_from &&
				 eqIRAtom(builder->loaded_from, address);
	const uint32_t modelled_size = (uint32_t)KP_MIN(size, 1 << KP_LINE_BITS);

	if (!builder->is_counted || !(kp_options.quantities & (KP_MISS_BITS | 1U << kind)))
		return;
	step_of(builder)->amounts[kind]++;
	builder->loaded_from = kind == KP_LOADS ? address : NULL;
	if (models_caches() && !writes_back)
		call(builder, kp_cache_touch,
		     mkIRExprVec_2(address, word(kp_access(builder->first_slot,
							   kind == KP_LOADS ? KP_LOAD_MISSES
									    : KP_STORE_MISSES,
							   modelled_size))),
		     guard ? guard : is_not_latest(builder, address, modelled_size));
}

static int size_of(const struct builder *builder, const IRExpr *value)
{
	return sizeofIRType(typeOfIRExpr(builder->out->tyenv, value));
}

static void follow_memory(struct builder *builder, const IRStmt *statement)
{
	IRType wide, narrow;

	switch (statement->tag) {
	case Ist_WrTmp:
		if (statement->Ist.WrTmp.data->tag == Iex_Load)
			access_memory(builder, KP_LOADS, statement->Ist.WrTmp.data->Iex.Load.addr,
				      size_of(builder, statement->Ist.WrTmp.data), NULL);
		break;
	case Ist_Store:
		access_memory(builder, KP_STORES, statement->Ist.Store.addr,
			      size_of(builder, statement->Ist.Store.data), NULL);
		break;
	case Ist_LoadG:
		typeOfIRLoadGOp(statement->Ist.LoadG.details->cvt, &wide, &narrow);
		access_memory(builder, KP_LOADS, statement->Ist.LoadG.details->addr,
			      sizeofIRType(narrow), statement->Ist.LoadG.details->guard);
		break;
	case Ist_StoreG:
		access_memory(builder, KP_STORES, statement->Ist.StoreG.details->addr,
			      size_of(builder, statement->Ist.StoreG.details->data),
			      statement->Ist.StoreG.details->guard);
		break;
	case Ist_CAS:
		builder->has_swap = true;
		if (!builder->loaded_from)
			access_memory(builder, KP_LOADS, statement->Ist.CAS.details->addr,
				      size_of(builder, statement->Ist.CAS.details->dataLo), NULL);
		access_memory(builder, KP_STORES, statement->Ist.CAS.details->addr,
			      size_of(builder, statement->Ist.CAS.details->dataLo), NULL);
		break;
	case Ist_Dirty:
		if (statement->Ist.Dirty.details->mFx != Ifx_None)
			access_memory(builder,
				      statement->Ist.Dirty.details->mFx == Ifx_Write ? KP_STORES
										     : KP_LOADS,
				      statement->Ist.Dirty.details->mAddr,
				      statement->Ist.Dirty.details->mSize, NULL);
		break;
	default:
		break;
	}
}

static void note_undecodable(Addr address)
{
	const NSegment *segment = VG_(am_find_nsegment)(address);
	const char *path = segment ? VG_(am_get_filename)(segment) : NULL;

	kp_remark(KP_RECORD_GAP,
		  "the engine lacks an instruction in %s%s, and raised SIGILL; build without "
		  "-march=native, for x86-64-v3 or armv8.2-a at most",
		  path ? path : "generated code",
		  *(const uint8_t *)address == 0x62 ? " (AVX-512)" : "");
}

/* A repeated instruction counts when it is left. */
static void leave_repetition(struct builder *builder, IRExpr *condition)
{
	close_site(builder, NULL);
	step_of(builder)->amounts[KP_INSTRUCTIONS]++;
	close_site(builder, condition);
}

static void begin_instruction(struct builder *builder, Addr address, uint32_t size)
{
	if (builder->kind == KP_REPEATED && builder->is_counted && address != builder->address)
		leave_repetition(builder, NULL);
	/* After a jump it may be in another function. */
	if (address != builder->end || builder->kind == KP_OTHER_BRANCH) {
		close_site(builder, NULL);
		builder->is_counted = kp_spot_of(address, &builder->spot);
	} else {
		builder->spot.offset = (builder->spot.offset + address - builder->address) &
				       ((UINT64_C(1) << 44) - 1);
	}
	builder->address = address;
	builder->end = address + size;
	builder->kind = kp_decode(address);
	builder->has_swap = false;
	builder->loaded_from = NULL;
	if (!size && builder->kind != KP_TRAP)
		call(builder, note_undecodable, mkIRExprVec_1(word(address)), NULL);
	if (!size || !builder->is_counted)
		return;
	if (builder->kind != KP_REPEATED)
		step_of(builder)->amounts[KP_INSTRUCTIONS]++;
	if (builder->kind >= KP_CONDITIONAL_BRANCH && builder->kind <= KP_INDIRECT_CALL)
		step_of(builder)->amounts[KP_BRANCHES]++;
	fetch(builder);
}

static void before_exit(struct builder *builder, const IRStmt *exit)
{
	const bool is_to_itself = exit->Ist.Exit.dst->Ico.U64 == builder->address;

	/* A fault ends the block anywhere, and with one thread at a time a swap never fails. */
	if (exit->Ist.Exit.jk == Ijk_SigSEGV || (builder->has_swap && is_to_itself))
		return;
	if (builder->kind == KP_REPEATED && builder->is_counted && !is_to_itself)
		leave_repetition(builder, exit->Ist.Exit.guard);
	close_site(builder, NULL);
}

static void end_block(struct builder *builder, ThreadId translator)
{
	IRExpr *next = builder->out->next;

	if (builder->kind == KP_REPEATED && builder->is_counted &&
	    (next->tag != Iex_Const || next->Iex.Const.con->Ico.U64 != builder->address))
		leave_repetition(builder, NULL);
	close_site(builder, NULL);
	/* Only a young thread runs the calls that lead to a start routine, so others cost nothing.
	 */
	if (builder->kind == KP_INDIRECT_CALL && kp_thread_is_young(translator))
		call(builder, kp_note_indirect_call, mkIRExprVec_1(next), NULL);
}

IRSB *kp_instrument(VgCallbackClosure *closure, IRSB *block, const VexGuestLayout *layout,
		    KP_UNUSED const VexGuestExtents *extents, KP_UNUSED const VexArchInfo *host,
		    KP_UNUSED IRType guest_word, KP_UNUSED IRType host_word)
{
	struct kp_site_step steps[MOST_STEPS];
	struct builder builder = { .out = deepCopyIRSBExceptStmts(block), .steps = steps };

	kp_each_in(statement, block->stmts, block->stmts_used) {
		if ((*statement)->tag == Ist_IMark) {
			if (!builder.counts)
				builder.counts = assign(&builder, Ity_I64,
							IRExpr_Get(layout->total_sizeB, Ity_I64));
			begin_instruction(&builder, (*statement)->Ist.IMark.addr,
					  (*statement)->Ist.IMark.len);
		} else if ((*statement)->tag == Ist_Exit) {
			before_exit(&builder, *statement);
		} else {
			follow_memory(&builder, *statement);
		}
		addStmtToIRSB(builder.out, *statement);
	}
	end_block(&builder, closure->tid);
	return builder.out;
}
