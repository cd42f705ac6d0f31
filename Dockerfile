FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /data lumenhook \
    && install -d -o lumenhook -g lumenhook /data
COPY --from=build /src/target/release/lumenhook /usr/local/bin/
USER 10001
# Holds config.toml and, beside it, the database.
VOLUME /data
WORKDIR /data
EXPOSE 3000
HEALTHCHECK --interval=10s --timeout=5s CMD ["lumenhook", "health"]
ENTRYPOINT ["lumenhook"]
CMD ["serve"]
