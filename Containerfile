# Holds the tarball's program, glibc, the authorities and the time zones, and nothing else.
#   make package && docker build -f Containerfile -t penstock .
# With Podman, add --format docker, or the health check is left out.
ARG BASE=debian:12-slim

FROM ${BASE} AS assembly
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates tzdata
ADD build/package/penstock-*.tar.gz /unpacked/
COPY packaging/container/assemble.sh /
RUN sh /assemble.sh /unpacked/penstock-* /image

FROM scratch
COPY --from=assembly /image /
COPY --from=assembly --chown=65532:65532 /empty /var/lib/penstock
ENV PATH=/usr/local/bin PENSTOCK_ADMIN_LISTEN=0.0.0.0:9464
USER 65532:65532
WORKDIR /var/lib/penstock
EXPOSE 9464
HEALTHCHECK --interval=30s --timeout=5s CMD ["penstock", "health"]
ENTRYPOINT ["penstock"]
CMD ["run", "/etc/penstock/pipeline.yaml"]
