# image/build makes the same image without Docker: it runs these two scripts itself, and gives the last stage to buildah.

# This stage runs on the builder's own processor and cross-compiles, since a compiler is very slow under emulation.
FROM --platform=$BUILDPLATFORM docker.io/library/rust:1.95-slim-bookworm AS compile
ARG TARGETARCH
WORKDIR /src
COPY image image
RUN image/install-compiler "$TARGETARCH"
COPY . .
RUN image/compile "$TARGETARCH" image /out

FROM scratch
ARG TARGETARCH
COPY --from=compile /out/$TARGETARCH/terrace /usr/local/bin/terrace
COPY LICENSE /LICENSE
ENV PATH=/usr/local/bin
# Numeric, so that the kubelet can check runAsNonRoot.
USER 65534:65534
EXPOSE 8080
ENTRYPOINT ["terrace"]
