# Measures a merge request and its base on the same runner, and fails on a clear regression.
# It expects kpshim's source in third_party/kpshim, and a program that `make` builds as ./app.
# Docker refuses perf events by default; these two limits work from the kernel's accounting.
counters:
  image: debian:stable
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: normal
  script:
    - apt-get update && apt-get install -y git
    - third_party/kpshim/scripts/packages build
    - make -j"$(nproc)" -C third_party/kpshim install
    - git worktree add --force base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - make -C base && make
    - |
      for _ in $(seq 7); do
        kpshim run --quiet --append -o reports/base -- base/app
        kpshim run --quiet --append -o reports/new -- ./app
      done
    - kpshim compare reports/base reports/new --html >reports/comparison.html
    - kpshim compare reports/base reports/new --limit task-clock=5% --limit page-faults=2%
  artifacts:
    when: always
    paths: [reports]
