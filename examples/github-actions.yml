# Measures a pull request and its base on the same runner, and fails on a clear regression.
# Copy it to .github/workflows/. Replace OWNER/kpshim@main with the repository and ref that hold
# kpshim. It expects a program that `make` builds as ./app.
name: counters
on: pull_request
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {path: new}
      - uses: actions/checkout@v4
        with: {path: base, ref: "${{ github.event.pull_request.base.sha }}"}
      # This builds kpshim once, and caches it. `with: {tarball: URL, sha256: SUM}` takes a release instead.
      - uses: OWNER/kpshim@main
      - name: Build
        run: |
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
