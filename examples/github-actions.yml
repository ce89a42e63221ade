# Measures a pull request and its base on the same runner, and fails on a clear regression.
# Copy it to .github/workflows/. It expects kpshim's source in third_party/kpshim, and a
# program that `make` builds as ./app.
name: counters
on: pull_request
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {path: new, submodules: true}
      - uses: actions/checkout@v4
        with: {path: base, ref: "${{ github.event.pull_request.base.sha }}"}
      - name: Build
        run: |
          new/third_party/kpshim/scripts/packages build
          sudo make -j"$(nproc)" -C new/third_party/kpshim install
          make -C base
          make -C new
      - name: Measure in turns, so that both sides meet the same noise
        run: |
          for _ in $(seq 7); do
            for side in base new; do
              kpshim run --quiet --append -o "reports/$side" -- "$side/app"
            done
          done
      - name: Compare
        run: |
          kpshim compare reports/base reports/new --html >reports/comparison.html
          kpshim compare reports/base reports/new --limit task-clock=5% --limit page-faults=2% \
            --markdown >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: counters, path: reports}
