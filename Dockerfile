# The binary is static because it copies itself into runner Pods, whose images may have any C library, or none.
FROM rust:1.95-alpine AS build
# ring compiles C.
RUN apk add --no-cache gcc musl-dev
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin terrace

FROM scratch
COPY --from=build /src/target/release/terrace /usr/local/bin/terrace
COPY LICENSE /LICENSE
ENV PATH=/usr/local/bin
# Numeric, so that the kubelet can check runAsNonRoot.
USER 65534:65534
EXPOSE 8080
ENTRYPOINT ["terrace"]
