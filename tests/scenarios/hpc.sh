# OpenMP's regions, and how libkpshim-hpc.so lives in a host. The suite mpi has the rest.
# shellcheck source=tests/support/hpc.sh
. "$ROOT/tests/support/hpc.sh"

# build_solver COMPILER OPTION...    Its two threads work for 80 and 120 ms.
build_solver() {
	need "$1"
	"$@" -O2 -fopenmp -xc - <<-'END'
		#include "burn.h"
		int omp_get_thread_num(void);
		__attribute__((noinline)) void solve(void)
		{
		#pragma omp parallel
			burn(omp_get_thread_num() ? 60 : 40);
		}
		int main(void) { solve(); solve(); return 0; }
	END
}

expect_imbalance() {
	expect "$1" --arg name "$2" '[.threads[] | region($name)] | map(.calls) == [2, 2],
		(.[0] | count("task-clock") | within(79e6; 100e6)), (.[1] | count("task-clock") | within(119e6; 150e6))'
}

test_the_closing_barrier_is_left_out_with_either_runtime_and_order() {
	# perf's task-clock also runs while a hypervisor has taken the CPU.
	export OMP_WAIT_POLICY=active KPSHIM_SOURCE=accounting
	build_solver gcc -o gnu
	build_solver clang -o llvm
	silently hpc ./gnu
	expect_imbalance out.json solve._omp_fn.0
	SHIM=$HPC:$SHIM silently shim ./llvm
	expect_imbalance out.json "$(calls out.json | grep -o '^solve\.[^=]*omp_outlined[^=]*')"
}

test_every_way_of_linking_is_served() {
	local flags
	for flags in '-fno-pie -no-pie' '-fno-plt' '-Wl,-z,now,-z,relro' '-Wl,-z,lazy,--hash-style=sysv' -fsanitize=address; do
		# shellcheck disable=SC2086
		build_solver gcc $flags
		ASAN_OPTIONS=detect_leaks=0 silently hpc ./a.out
		expect_equal "$flags $(calls out.json)" "$flags solve._omp_fn.0=4"
	done
	build_solver gcc -s
	silently hpc ./a.out
	expect out.json '.threads[1].regions[0].name | test("^a.out\\+0x[0-9a-f]+$")'
}

test_every_parallel_entry_of_libgomp_makes_a_region() {
	local entries entry
	entries=$(nm -Dj --defined-only "$(gcc -print-file-name=libgomp.so)" | sed -n '/^GOMP_parallel/{/_end/d; s/@.*//p}')
	{
		echo 'void GOMP_parallel_end(), GOMP_loop_end_nowait(); long ran, list[16] = { 1, 8, 64, -1 }, *data = list;'
		for entry in $entries; do
			echo "void $entry(); void in_$entry(long **given) { __sync_fetch_and_add(&ran, given == &data); }"
		done
		echo 'int main(void) {'
		for entry in $entries; do
			case $entry in
			*loop*runtime*) echo "$entry(in_$entry, &data, 2, 0L, 10L, 1L, 0);" ;;
			*loop*) echo "$entry(in_$entry, &data, 2, 0L, 10L, 1L, 1L, 0);" ;;
			*) echo "$entry(in_$entry, &data, 2, 0, 0);" ;;
			esac
			[[ $entry != *_start ]] || echo "in_$entry(&data); GOMP_parallel_end();"
		done
		echo "return ran != 2 * $(wc -l <<<"$entries"); }"
	} >entries.c
	gcc -std=gnu11 -fopenmp entries.c
	silently hpc ./a.out
	expect out.json --arg entries "$entries" '($entries | split("\n") | map("in_" + .) | sort) as $names
		| ($names | length >= 17), .warnings == [], (.threads[:2][] | [.regions[] | select(.calls == 1).name] | sort == $names)'
}

test_nested_regions_with_many_variables_and_inner_barriers() {
	local compiler
	need g++ clang++
	cat >nested.cpp <<-'END'
		#include <cstdio>
		namespace app {
		void nest(long a, long b, long c, long d, long e, long f, long g, long h, long i, bool wide)
		{
			long sum = 0;
		#pragma omp parallel
			{
		#pragma omp parallel
				try { throw a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i; }
				catch (long thrown) { __sync_fetch_and_add(&sum, thrown); }
		#pragma omp barrier
				__sync_fetch_and_add(&sum, 1);
			}
		#pragma omp parallel if (wide)
			sum++;
			printf("%ld\n", sum);
		}
		}
		int main() { app::nest(1, 2, 3, 4, 5, 6, 7, 8, 9, false); }
	END
	for compiler in g++ clang++ 'clang++ -g'; do
		$compiler -fopenmp nested.cpp
		expect_equal "$(OMP_MAX_ACTIVE_LEVELS=2 hpc ./a.out)" 1143
		expect out.json '.warnings == [], ([.threads[].regions[]?] | (map(.calls) | add) == 9,
			all(.name | test("^(app::)?nest")), (map(select(.name | endswith("/omp_barrier"))) | length) == 2)'
	done
}

test_fortran_has_parallel_regions() {
	need gfortran
	printf '%s\n' 'subroutine relax' '!$omp parallel' 'call sleep(0)' '!$omp end parallel' end 'call relax' end >relax.f90
	gfortran -fopenmp relax.f90
	silently hpc ./a.out
	expect_equal "$(calls out.json)" relax_._omp_fn.0=2
}

test_python_loads_two_runtimes_locally_and_each_module_keeps_its_own() {
	need clang /usr/bin/python3
	cat >team.c <<-'END'
		int omp_get_num_threads(void);
		int NAME(void) { int size;
		#pragma omp parallel
		#pragma omp master
			size = omp_get_num_threads();
			return size; }
	END
	gcc -fopenmp -fPIC -shared -DNAME=first -o first.so team.c
	gcc -fopenmp -fPIC -shared -DNAME=other -o other.so team.c
	gcc -fopenmp -fPIC -c -DNAME=second team.c
	clang -fopenmp -shared -o second.so team.o
	cat >load.py <<-'END'
		import ctypes, _ctypes
		gnu, llvm = ctypes.CDLL("libgomp.so.1"), ctypes.CDLL("./second.so")
		for name in "first", "other":
		    module = ctypes.CDLL(f"./{name}.so")
		    print(getattr(module, name)(), llvm.second(), end=" ")
		    _ctypes.dlclose(module._handle)
	END
	expect_equal "$(hpc /usr/bin/python3 load.py)" '2 2 2 2 '
	expect_equal "$(calls out.json)" 'first._omp_fn.0=2 other._omp_fn.0=2 second._omp_fn.0=4'
}

test_a_program_that_looks_for_a_runtime_finds_none() {
	expect_equal "$(nm -Dj --defined-only "$HPC")" ''
	expect_equal "$(readelf -d "$HPC" | grep NEEDED | grep -o '\[.*')" '[libc.so.6]'
	mkdir own
	echo 'int found;' | cc -xc -shared -o own/libnear.so -
	# shellcheck disable=SC2016
	cc -D_GNU_SOURCE -fPIC -Wl,--enable-new-dtags,-rpath,'$ORIGIN/own' -xc - -ldl <<-'END'
		#include <dlfcn.h>
		__attribute__((weak)) void MPI_Barrier(void), GOMP_parallel(void);
		int main(void)
		{
			void *near = dlopen("libnear.so", RTLD_LAZY);
			return MPI_Barrier || GOMP_parallel || !near || !dlsym(near, "found") || dlerror() ||
			       dlsym(RTLD_DEFAULT, "MPI_Barrier") || !dlerror() || !dlsym(RTLD_NEXT, "kpshim_api");
		}
	END
	silently hpc ./a.out
}

test_threads_load_and_unload_at_once() {
	local i
	build_solver gcc -fPIC -shared -Wl,-z,now -o 0.so
	for i in 1 2 3; do cp 0.so $i.so; done
	cc -pthread -xc - -ldl <<-'END'
		#include <dlfcn.h>
		#include <pthread.h>
		#include <stdlib.h>
		static void *churn(void *path)
		{
			for (int i = 0; i < 300; i++) {
				void *module = dlopen(path, RTLD_NOW);
				if (!dlsym(module, "solve")) abort();
				if (i == 299) ((void (*)(void))dlsym(module, "solve"))(); else dlclose(module);
			}
			return 0;
		}
		int main(void)
		{
			char *paths[] = { "./0.so", "./1.so", "./2.so", "./3.so" };
			pthread_t ids[4];
			dlopen("libgomp.so.1", RTLD_NOW);
			for (int i = 0; i < 4; i++) pthread_create(&ids[i], 0, churn, paths[i]);
			for (int i = 0; i < 4; i++) pthread_join(ids[i], 0);
		}
	END
	silently hpc ./a.out
	expect_equal "$(calls out.json)" solve._omp_fn.0=8
}

test_regions_beyond_the_bound_still_run_and_are_marked() {
	{
		echo 'void GOMP_parallel(); int ran;'
		seq 4200 | sed 's/.*/void f&(void) { ran++; }/'
		echo "void (*all[])(void) = { $(seq -f 'f%g,' 4200) };"
		echo 'int main(void) { for (int i = 4200; i--;) GOMP_parallel(all[i], 0, 1, 0); return ran != 4200; }'
	} | gcc -std=gnu11 -fopenmp -xc -
	silently hpc ./a.out
	expect out.json '.threads[0] | (.regions | length > 4000), region("(uncounted parallel regions)").calls > 100'
}

test_other_libcs_run_it_and_build_it() {
	local libc library
	need musl-gcc
	echo 'void GOMP_parallel(void (*body)(void *), void *data) { body(data); } int MPI_Barrier(int n) { return n; }' >runtime.c
	cat >host.c <<-'END'
		void GOMP_parallel(void (*)(void *), void *); int MPI_Barrier(int);
		static void body(void *result) { *(int *)result = MPI_Barrier(7); }
		int main(void) { int result; GOMP_parallel(body, &result); return result; }
	END
	cat >loader.c <<-'END'
		#include <dlfcn.h>
		int main(void) { return ((int (*)(void))dlsym(dlopen("./host.so", RTLD_LAZY), "main"))(); }
	END
	for libc in musl 2.17; do
		CC=$("$ROOT/scripts/other-libc" $libc) || skip 'old versions of glibc come through micromamba, which is not here'
		"$CC" -shared -fPIC -o runtime.so runtime.c
		"$CC" -o linked host.c ./runtime.so
		"$CC" -shared -fPIC -o host.so host.c ./runtime.so
		"$CC" -o loader loader.c -ldl
		silently make -s -C "$ROOT" BUILD="$PWD/$libc" CC="$CC" CFLAGS=-O0 hpc
		for library in "$HPC" "$PWD/$libc/libkpshim-hpc.so"; do
			for program in ./linked ./loader; do
				LD_PRELOAD=$library silently exits 7 $program
				HPC=$library silently exits 7 hpc $program
				expect_equal "$libc $(calls out.json)" "$libc body=1 body/MPI_Barrier=1"
			done
		done
	done
}

test_on_arm64() {
	need aarch64-linux-gnu-gcc
	make -s -C "$ROOT" BUILD="$ASIDE/arm" CC=aarch64-linux-gnu-gcc CFLAGS='-O2 -mbranch-protection=standard' hpc
	mkdir files
	cp "$ASIDE/arm/libkpshim-hpc.so" files
	aarch64-linux-gnu-gcc -shared -fPIC -Wl,-soname,runtime.so -o files/runtime.so -xc - <<-'END'
		void __kmpc_fork_call(void *place, int n, void (*body)()) { body(0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9); }
		int MPI_Sendrecv(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k, int l)
		{ return a + h == 9 && i == 9 && j == 10 && k == 11 && l == 12 ? 42 : 0; }
	END
	aarch64-linux-gnu-gcc -std=gnu11 -o files/host -xc - -xnone files/runtime.so <<-'END'
		int MPI_Sendrecv(), __kmpc_fork_call(), result;
		static void body(int x, int y, int a, int b, int c, int d, int e, int f, int g, int h, int i)
		{ result = MPI_Sendrecv(a, b, c, d, e, f, g, h, i, 10, 11, 12); }
		int main(void) { __kmpc_fork_call(0, 9, body); return result != 42; }
	END
	tar cf "$ASIDE/files.tar" files
	# shellcheck disable=SC2317
	job() {
		tar xf /bin/files.tar
		LD_LIBRARY_PATH=files SHIM=$SHIM:libkpshim-hpc.so shim files/host
		rm -r files
	}
	GUEST_FILE=$ASIDE/files.tar in_guest job
	expect_equal "$(calls out.json)" 'body=1 body/MPI_Sendrecv=1'
}

test_run_takes_the_kinds_of_region() {
	build_solver gcc
	says solve._omp_fn.0 kpshim run --regions mpi --regions openmp -o both ./a.out
	silently kpshim run -q --regions mpi -o mpi ./a.out
	kpshim report --json mpi >merged
	expect merged '(.threads | length) == 2, [.threads[].regions[]?] == []'
	LD_PRELOAD=$HPC silently ./a.out
	must_fail 2 "takes openmp, mpi or openmp,mpi, not 'openmp,'" kpshim run --regions openmp, ./a.out
	must_fail 2 'does not go with --outside' kpshim run --regions openmp --outside ./a.out
	build_static
	says '--regions finds nothing in ./static, as it is a static program' kpshim run -q --regions openmp ./static pages 1
	mkdir 'a folder'
	cp "$BUILD/kpshim" "$SHIM" 'a folder'
	must_fail 2 'libkpshim-hpc.so is not beside' 'a folder/kpshim' run --regions openmp ./a.out
	cp "$HPC" 'a folder'
	says solve._omp_fn.0 'a folder/kpshim' run --regions openmp -o blank ./a.out
}

test_simulated_parallel_regions_count_instructions() {
	need_simulator
	gcc -O2 -fopenmp -xc - <<-'END'
		int omp_get_thread_num(void);
		int main(void)
		{
		#pragma omp parallel
			for (int i = omp_get_thread_num() ? 600000 : 400000; i; i--) __asm__ volatile("");
		}
	END
	silently kpshim run -q --simulate --regions openmp -o reports ./a.out
	expect reports/*.run.json '[.threads[] | region("main._omp_fn.0") | count("instructions")] | .[0] / add | near(0.4; 0.002)'
}
