# Measures a merge request and its base on the same runner, and fails on a clear regression.
# In the project's CI/CD variables, set TARBALL_URL to where you keep the tarball of `make release`, and
# TARBALL_SHA256 to its checksum. It expects a kpshim.yml whose `setup` builds the project.
# Docker refuses perf events by default. Simulated counts, clocks and page faults need none.
benchmarks:
  image: debian:stable
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  before_script:
    - apt-get update && apt-get install -y --no-install-recommends ca-certificates curl git make gcc libc6-dev
  script:
    - curl --fail --silent --show-error --location --output kpshim.tar.gz "$TARBALL_URL"
    - echo "$TARBALL_SHA256  kpshim.tar.gz" | sha256sum --check
    - mkdir .kpshim
    - tar -xzf kpshim.tar.gz -C .kpshim --strip-components=1
    - export PATH="$PWD/.kpshim/bin:$PATH"
    - base=$(mktemp -d)
    - git fetch --depth=1 origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - git worktree add --detach "$base" FETCH_HEAD
    - kpshim bench --base "$base" -o reports
  artifacts:
    when: always
    paths: [reports]
