# Run `make build` first. `make image` builds this file too, without Docker; keep to the
# instructions that hack/image knows.
ARG BASE=node:24-bookworm-slim
FROM ${BASE}
COPY dist/server/ /app/
USER 65532:65532
ENTRYPOINT ["node"]
