# Any Debian-based image with Rust 1.94 or newer. It runs on the machine's own architecture and
# cross-compiles, so neither platform needs an emulator.
ARG BUILDER=docker.io/library/rust:1.94-bookworm

FROM --platform=$BUILDPLATFORM $BUILDER AS build
ARG TARGETARCH
WORKDIR /source

RUN set -eu; \
    case "$TARGETARCH" in \
        amd64) cpu=x86_64 ;; \
        arm64) cpu=aarch64 ;; \
        *) echo "cannot build for $TARGETARCH: choose amd64 or arm64" >&2; exit 1 ;; \
    esac; \
    echo "$cpu" > /cpu; \
    if ! command -v "$cpu-linux-gnu-gcc"; then \
        apt-get update; \
        apt-get install --yes --no-install-recommends \
            "gcc-$(echo "$cpu" | tr _ -)-linux-gnu" "libc6-dev-$TARGETARCH-cross"; \
    fi; \
    if [ ! -d "$(rustc --print sysroot)/lib/rustlib/$cpu-unknown-linux-gnu" ]; then \
        rustup target add "$cpu-unknown-linux-gnu"; \
    fi

COPY . .

# The image holds the server alone: the default feature would add `plan` and the other commands.
# Static glibc, because musl's allocator is slow under threads. The cache keeps the crates and
# their compiled form. Cargo goes by modification times, which COPY preserves, so without `touch`
# an older checkout would get a newer one's binary.
RUN --mount=type=cache,id=function-rollout,target=/cache,sharing=locked \
    set -eu; \
    cpu=$(cat /cpu); \
    target=$cpu-unknown-linux-gnu; \
    find . -type f -exec touch {} +; \
    CARGO_HOME=/cache/cargo RUSTFLAGS="-C target-feature=+crt-static -C linker=$cpu-linux-gnu-gcc" \
        cargo build --profile image --locked --package function-rollout --no-default-features \
            --target "$target" --target-dir /cache/target; \
    install -m 0755 "/cache/target/$target/image/function-rollout" /function-rollout

FROM --platform=linux/$TARGETARCH scratch
COPY --from=build /function-rollout /function-rollout
# The user that Crossplane picks. Any other works too.
USER 2000:2000
EXPOSE 9443 8080
ENTRYPOINT ["/function-rollout"]
