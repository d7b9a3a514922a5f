# docker build -t seamline .
ARG RUST_IMAGE=rust:1.95-slim-bookworm
ARG BASE_IMAGE=debian:bookworm-slim

# The manifests, with empty programs. The dependencies are compiled again only when this changes.
FROM ${RUST_IMAGE} AS outline
WORKDIR /src
COPY . .
RUN find . -type f \( -name lib.rs -o -name main.rs -o -name build.rs -o -path '*/bin/*' -o -path '*/benches/*.rs' \) \
        -exec sh -c 'echo "fn main() { }" > "$1"' sh {} \; \
        -o -type f ! -name 'Cargo.*' -delete \
    && find . -type d -empty -delete

FROM ${RUST_IMAGE} AS build
# `dev` builds in a fraction of the time, and runs slowly.
ARG CARGO_PROFILE=dist
ENV CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=0
WORKDIR /src
COPY --from=outline /src .
RUN cargo build --locked --features s3,parquet --bin seamline --profile "$CARGO_PROFILE"
COPY . .
# The repository that publishes the image, as OWNER/NAME. The pipelines of `seamline init --ci` install from it.
ARG SEAMLINE_REPOSITORY
# Cargo goes by time, and the real sources are older than the empty ones.
RUN find . -path ./target -prune -o -name '*.rs' -exec touch {} + \
    && cargo build --locked --features s3,parquet --bin seamline --profile "$CARGO_PROFILE" \
    && mv target/*/seamline /seamline

FROM ${BASE_IMAGE}
# A new volume takes its owner and mode from the folder that it is mounted on.
RUN install -d -o 10001 -g 10001 -m 0700 /keys /evidence /runs /data
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /seamline /usr/local/bin/
ENV SEAMLINE_CONFIG_DIR=/keys SEAMLINE_EVIDENCE=/evidence SEAMLINE_RUNS_DIR=/runs
USER 10001:10001
HEALTHCHECK --interval=5s --timeout=5s --retries=6 CMD ["seamline", "health"]
ENTRYPOINT ["seamline"]
CMD ["up", "--allow-remote", "--make-token"]
