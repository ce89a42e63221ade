# Runs the benchmarks of kpshim.yml in a change and in its base, and fails on a regression.
# Copy it to .github/workflows/. Replace OWNER/kpshim@main with the repository and ref that hold kpshim.
name: benchmarks
on:
  pull_request:
  merge_group:
  push:
    branches: [main]
permissions:
  contents: read
  pull-requests: write # for the comment
# An older run of a pull request must not overwrite the comment of a newer one.
concurrency:
  group: benchmarks-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      # This builds kpshim once, and caches it. The inputs `tarball` and `sha256` take a release instead.
      - uses: OWNER/kpshim@main
        id: kpshim
        with:
          build: make
          comment: true
      - uses: actions/upload-artifact@v4
        if: always() && steps.kpshim.outputs.reports != ''
        with:
          name: benchmarks
          path: ${{ steps.kpshim.outputs.reports }}
