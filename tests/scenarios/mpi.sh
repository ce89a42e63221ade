# MPI's regions, under the real mpirun of Open MPI and of MPICH.
# shellcheck source=tests/support/hpc.sh
. "$ROOT/tests/support/hpc.sh"

# use_mpi openmpi|mpich    Sets $MPIRUN. Ranks meet in shared memory, and their launcher on loopback.
use_mpi() {
	MPI=$1
	need "mpirun.$1" "mpicc.$1"
	if [ "$1" = openmpi ]; then
		MPIRUN=(mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --host localhost
			--mca pml ob1 --mca btl 'self,vader' --mca osc sm --mca oob_tcp_if_include lo
			--mca orte_tmpdir_base "$ASIDE/bin" --mca mpi_yield_when_idle 1)
	else
		MPIRUN=(mpirun.mpich -launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1 -genv UCX_TLS 'self,posix')
	fi
	mkdir -p "$ASIDE/bin"
}

# on_two_ranks COMMAND...    Leaves 0.json and 1.json.
on_two_ranks() {
	rm -f ./[01].json
	"${MPIRUN[@]}" -np 2 env KPSHIM_OUTPUT=%r.json LD_PRELOAD="${PRELOAD-$SHIM:$HPC}" "$@"
}

expect_calls() {
	expect_equal "$MPI $(calls 0.json)" "$MPI $1"
	expect_equal "$MPI $(calls 1.json)" "$MPI $1"
}

build_uneven() {
	"mpicc.$MPI" -O2 -fopenmp -o uneven -xc - <<-'END'
		#include "burn.h"
		#include <mpi.h>
		int main(void)
		{
			int rank, size, sum, left;
			MPI_Init(0, 0);
			MPI_Comm_rank(MPI_COMM_WORLD, &rank);
			MPI_Comm_size(MPI_COMM_WORLD, &size);
			for (int i = 0; i < 2; i++) {
		#pragma omp parallel num_threads(1)
				burn(rank % 2 ? 150 : 100);
				MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
			}
			MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 5, &left, 1, MPI_INT, (rank + size - 1) % size, 5,
				     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
			return MPI_Finalize() || sum != size * (size - 1) / 2 || (left + 1) % size != rank;
		}
	END
}

# Four ranks, so that two cores are oversubscribed. The arguments go before the command.
expect_imbalance_of_ranks() {
	rm -rf reports
	# perf's task-clock also runs while a hypervisor has taken the CPU.
	"$@" KPSHIM_SOURCE=accounting kpshim run -q --regions openmp,mpi -o reports "${MPIRUN[@]}" -np 4 ./uneven
	expect_all reports/kpshim.uneven.*.json 'map(select(.process.rank != null)) | sort_by(.process.rank) | map(.threads[0])
		| length == 4,
		all(.regions | map({(.name): .calls}) | add ==
			{MPI_Init: 1, MPI_Allreduce: 2, MPI_Sendrecv: 1, MPI_Finalize: 1, "main._omp_fn.0": 2}),
		(map(region("main._omp_fn.0") | count("task-clock")) | (.[0] + .[2]) / add | near(0.4; 0.04)),
		(map(count("task-clock") - ([.regions[] | select(.name | startswith("MPI_")) | count("task-clock")] | add))
			| (.[0] + .[2]) / add | near(0.4; 0.05))'
}

find_imbalance() {
	use_mpi "$1"
	build_uneven
	share_build
	cp "$HPC" "$ASIDE/bin"
	expect_imbalance_of_ranks env
	[ "$EUID" != 0 ] || expect_imbalance_of_ranks unprivileged env HOME="$PWD"
}

test_an_imbalance_shows_under_open_mpi() {
	find_imbalance openmpi
}

test_an_imbalance_shows_under_mpich() {
	find_imbalance mpich
}

test_each_binding_of_fortran_counts_once() {
	local mpi binding
	need gfortran
	for mpi in openmpi mpich; do
		use_mpi $mpi
		for binding in "include 'mpif.h'" 'use mpi' 'use mpi_f08'; do
			cat >sum.f90 <<-END
				$binding
				integer :: error, total
				call MPI_Init(error)
				call MPI_Allreduce(21, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
				call MPI_Barrier(MPI_COMM_WORLD, error)
				call MPI_Finalize(error)
				if (total /= 42) stop 1
				end
			END
			mpif90.$mpi -w sum.f90
			on_two_ranks ./a.out
			expect_calls 'MPI_Allreduce=1 MPI_Barrier=1 MPI_Finalize=1 MPI_Init=1'
		done
	done
}

test_another_tool_sees_each_call_wherever_it_stands() {
	local order
	use_mpi openmpi
	cat >tool.c <<-'END'
		#include <mpi.h>
		#include <stdio.h>
		int MPI_Barrier(MPI_Comm ranks) { puts("tool"); return PMPI_Barrier(ranks); }
	END
	printf '#include <mpi.h>\nint main(void) { return MPI_Init(0, 0) || MPI_Barrier(MPI_COMM_WORLD) || MPI_Finalize(); }' >main.c
	mpicc.openmpi -shared -fPIC -o tool.so tool.c
	mpicc.openmpi -o plain main.c
	mpicc.openmpi -o with-tool main.c tool.c
	for order in "./tool.so:$HPC:$SHIM ./plain" "$SHIM:$HPC:./tool.so ./plain" "$SHIM:$HPC ./with-tool"; do
		expect_equal "$(PRELOAD=${order% *} on_two_ranks "${order##* }")" $'tool\ntool'
		expect_calls 'MPI_Barrier=1 MPI_Finalize=1 MPI_Init=1'
	done
}

test_an_error_handler_may_throw_or_jump() {
	use_mpi mpich
	mpicxx.mpich -xc++ - <<-'END'
		#include <csetjmp>
		#include <mpi.h>
		static jmp_buf back;
		static bool jumps;
		static void handle(MPI_Comm *, int *, ...) { if (jumps) longjmp(back, 1); throw 7; }
		static void deeper() { volatile char room[999] = ""; MPI_Barrier(MPI_COMM_WORLD); }
		int main()
		{
			MPI_Errhandler handler;
			MPI_Init(0, 0);
			MPI_Comm_create_errhandler(handle, &handler);
			MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
			try { MPI_Send(0, 0, MPI_INT, 99, 0, MPI_COMM_WORLD); return 1; } catch (int) { deeper(); }
			jumps = true;
			if (!setjmp(back)) return 1 + MPI_Ssend(0, 0, MPI_INT, 99, 0, MPI_COMM_WORLD);
			return MPI_Finalize();
		}
	END
	on_two_ranks ./a.out
	expect_calls 'MPI_Barrier=1 MPI_Finalize=1 MPI_Init=1 MPI_Send=1 MPI_Ssend=1'
}

test_python_loads_mpi_locally() {
	use_mpi openmpi
	skip_unless 'needs mpi4py' /usr/bin/python3 -c 'import mpi4py'
	on_two_ranks /usr/bin/python3 -c 'from mpi4py import MPI; MPI.COMM_WORLD.Barrier()'
	expect_all 0.json 1.json '.[].threads[0] | region("MPI_Barrier").calls == 1, region("MPI_Finalize").calls == 1'
}

test_each_call_passes_on_as_many_arguments_as_mpi_h_says() {
	use_mpi mpich
	grep -Po 'CALL\(\K[A-Z]\w+, \d+' "$ROOT/preload/hpc/mpi.c" | sort >ours
	mpicc.mpich -E -P -xc - <<<'#include <mpi.h>' | tr -d '\n' | grep -Po 'int MPI_\K\w+\([^)]*' |
		awk -F'[(,]' '{ sub(/_c$/, "", $1); print $1 ", " ($2 == "void" ? 0 : NF - 1) }' | sort -u >theirs
	test "$(wc -l <ours)" -gt 60
	expect_equal "$(comm -23 ours theirs)" ''
}
