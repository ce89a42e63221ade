# kpshim's own benchmarks. `kpshim bench --base DIR` compares this checkout with another.
simulate: true
limits: {instructions: 2%}
setup: make -s shim command build/tests/hosts/work
benchmarks:
  - name: report
    run: [build/kpshim, report, tests/samples/version-1/sampled.json]
  - name: compare
    run: [build/kpshim, compare, tests/samples/version-1/shim.json, tests/samples/version-1/shim.json]
  - name: export-html
    run: [build/kpshim, export, --to, html, tests/samples/version-1/sampled.json]
  - name: export-perfetto
    run: [build/kpshim, export, --to, perfetto, tests/samples/version-1/watch.jsonl]
  # The shim stands aside under the simulator, so this is a real run. Its page faults nearly repeat.
  # `env` puts this checkout's shim in the place of the one that measures.
  - name: shim
    run: [env, LD_PRELOAD=build/libkpshim.so, KPSHIM_OUTPUT=build/benchmark.json, build/tests/hosts/work, pages, 1, 1, 1, 1]
    simulate: false
    limits: {page-faults: 10%}
