# Measures a merge request and its base on the same runner, and fails on a clear regression.
# In the project's CI/CD variables, set TARBALL_URL to where you keep the tarball of `make release`, and
# TARBALL_SHA256 to its checksum. It expects a program that `make` builds as ./app.
# Docker refuses perf events by default; these two limits work from the kernel's accounting.
counters:
  image: debian:stable
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  before_script:
    - apt-get update && apt-get install -y --no-install-recommends ca-certificates curl git make gcc libc6-dev
  script:
    - curl --fail --silent --show-error --location --output kpshim.tar.gz "$TARBALL_URL"
    - echo "$TARBALL_SHA256  kpshim.tar.gz" | sha256sum --check
    - mkdir .kpshim
    - tar -xzf kpshim.tar.gz -C .kpshim --strip-components=1
    - export PATH="$PWD/.kpshim/bin:$PATH"
    - git worktree add --force base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - make -C base
    - make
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
