# The default image has a static binary and the default encoder. For models and graphs that require ONNX Runtime:
#
#   docker build --target onnxruntime .
FROM golang:1.27-bookworm AS source
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .

FROM source AS build
ENV CGO_ENABLED=0
RUN go build -trimpath -ldflags='-s -w' -o /opt/weakstream/weakstream ./cmd/weakstream \
    && scripts/notices > /opt/weakstream/THIRD_PARTY_NOTICES.txt && cp LICENSE /opt/weakstream/
RUN HF_HOME=/opt/weakstream/models /opt/weakstream/weakstream setup

FROM debian:bookworm-slim AS base
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /opt/weakstream /opt/weakstream
ENV PATH=/opt/weakstream:$PATH HF_HOME=/opt/weakstream/models
RUN install -d -o 65532 -g 65532 /data
USER 65532:65532
WORKDIR /data
ENTRYPOINT ["weakstream"]
CMD ["--help"]

FROM source AS build-cgo
RUN CGO_ENABLED=1 go build -trimpath -ldflags='-s -w' -o /opt/weakstream/weakstream ./cmd/weakstream \
    && scripts/notices > /opt/weakstream/THIRD_PARTY_NOTICES.txt

# ONNX Runtime is distributed as a Python wheel, so only this stage requires Python.
FROM python:3.15-slim-bookworm AS fetch-runtime
COPY --from=build-cgo /opt/weakstream /opt/weakstream
COPY --from=build /opt/weakstream/models /tmp/models
RUN HF_HOME=/tmp/models XDG_CACHE_HOME=/tmp/cache /opt/weakstream/weakstream setup --encoder-backend onnxruntime \
    && cd /tmp/cache/weakstream/onnxruntime-* && mv libonnxruntime.so /opt/weakstream/ \
    && cat LICENSE ThirdPartyNotices.txt > /opt/weakstream/ONNXRUNTIME_NOTICES.txt

FROM base AS onnxruntime
COPY --from=fetch-runtime /opt/weakstream /opt/weakstream
ENV ORT_DISABLE_TELEMETRY=1

# The last stage is the default target.
FROM base
