version: "2"
run:
  build-tags: [kafka, browser]
linters:
  enable: [bodyclose, containedctx, copyloopvar, depguard, errorlint, misspell, nilerr, revive, unconvert, unparam]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    depguard:
      rules:
        # Each of these libraries has one adapter package.
        kafka-go:
          files: ["!**/internal/connector/kafka/*"]
          deny: [{pkg: github.com/segmentio/kafka-go, desc: only internal/connector/kafka imports it}]
        onnxruntime:
          files: ["!**/embed/onnx/*"]
          deny: [{pkg: github.com/yalue/onnxruntime_go, desc: only embed/onnx imports it}]
        gorgonia:
          files: ["!**/infer/nn/*"]
          deny: [{pkg: gorgonia.org, desc: only infer/nn imports it}]
        prometheus:
          files: ["!**/internal/service/monitor/*"]
          deny: [{pkg: github.com/prometheus, desc: only internal/service/monitor imports it}]
        gjson:
          files: ["!**/internal/base/jsonpath/*"]
          deny: [{pkg: github.com/tidwall/gjson, desc: only internal/base/jsonpath imports it}]
        openai:
          files: ["!**/internal/base/llm/*"]
          deny: [{pkg: github.com/sashabaranov/go-openai, desc: only internal/base/llm imports it}]
        cobra:
          files: ["!**/internal/cli/*"]
          deny: [{pkg: github.com/spf13, desc: only internal/cli imports it}]
        # Each layer lists the packages of this module that its non-test files may import. A trailing $ is an exact match.
        layer-base:
          list-mode: lax
          files: ["${base-path}/internal/base/**", "!$test"]
          deny: &module [{pkg: github.com/weakstream/weakstream, desc: see the import rules in docs/architecture.md}]
          allow:
            - github.com/weakstream/weakstream/internal/base/
        layer-leaves:
          list-mode: lax
          files: ["${base-path}/tokenize/**", "${base-path}/pipeline/**", "!$test"]
          deny: *module
          allow:
            - github.com/weakstream/weakstream/internal/base/
        layer-label:
          list-mode: lax
          files: ["${base-path}/label/**", "!$test"]
          deny: *module
          allow:
            - github.com/weakstream/weakstream/internal/base/
            - github.com/weakstream/weakstream/tokenize$
            - github.com/weakstream/weakstream/label/internal
        layer-embed:
          list-mode: lax
          files: ["${base-path}/embed/**", "!$test"]
          deny: *module
          allow:
            - github.com/weakstream/weakstream/internal/base/
            - github.com/weakstream/weakstream/tokenize$
            - github.com/weakstream/weakstream/embed$
            - github.com/weakstream/weakstream/embed/subword$
            - github.com/weakstream/weakstream/embed/graph$
            - github.com/weakstream/weakstream/embed/bert/internal/
        layer-infer:
          list-mode: lax
          files: ["${base-path}/infer/**", "!$test"]
          deny: *module
          allow:
            - github.com/weakstream/weakstream/internal/base/
            - github.com/weakstream/weakstream/tokenize$
            - github.com/weakstream/weakstream/label$
            - github.com/weakstream/weakstream/infer$
            - github.com/weakstream/weakstream/infer/nn$
            - github.com/weakstream/weakstream/infer/tokenhead$
            - github.com/weakstream/weakstream/infer/votes$
        layer-stages:
          list-mode: lax
          files: ["${base-path}/stages/**", "!$test"]
          deny: *module
          allow:
            - github.com/weakstream/weakstream/internal/base/
            - github.com/weakstream/weakstream/tokenize$
            - github.com/weakstream/weakstream/label$
            - github.com/weakstream/weakstream/infer$
            - github.com/weakstream/weakstream/embed$
            - github.com/weakstream/weakstream/pipeline$
            - github.com/weakstream/weakstream/stages/redact$
        layer-adapters:
          list-mode: lax
          files: ["${base-path}/internal/codec/**", "${base-path}/internal/connector/**", "${base-path}/internal/export/**", "!$test"]
          deny: *module
          allow:
            - github.com/weakstream/weakstream/internal/base/
            - github.com/weakstream/weakstream/tokenize$
            - github.com/weakstream/weakstream/label$
            - github.com/weakstream/weakstream/infer$
            - github.com/weakstream/weakstream/embed$
            - github.com/weakstream/weakstream/pipeline$
            - github.com/weakstream/weakstream/stages$
            - github.com/weakstream/weakstream/internal/codec/
        layer-task:
          list-mode: lax
          files: ["${base-path}/internal/task/**", "${base-path}/internal/download/**", "!$test"]
          deny: *module
          allow:
            - github.com/weakstream/weakstream/internal/base/
            - github.com/weakstream/weakstream/tokenize$
            - github.com/weakstream/weakstream/label$
            - github.com/weakstream/weakstream/infer$
            - github.com/weakstream/weakstream/embed$
            - github.com/weakstream/weakstream/pipeline$
            - github.com/weakstream/weakstream/stages$
        layer-model:
          list-mode: lax
          files: ["${base-path}/internal/model/**", "!$test", "!**/modeltest/*"]
          deny: *module
          allow:
            - github.com/weakstream/weakstream/internal/base/
            - github.com/weakstream/weakstream/tokenize$
            - github.com/weakstream/weakstream/label$
            - github.com/weakstream/weakstream/infer$
            - github.com/weakstream/weakstream/embed$
            - github.com/weakstream/weakstream/pipeline$
            - github.com/weakstream/weakstream/stages$
            - github.com/weakstream/weakstream/internal/task$
            - github.com/weakstream/weakstream/internal/download$
            - github.com/weakstream/weakstream/internal/model
            - github.com/weakstream/weakstream/infer/
            - github.com/weakstream/weakstream/embed/
        layer-eval:
          list-mode: lax
          files: ["${base-path}/internal/eval/**", "!$test"]
          deny: *module
          allow:
            - github.com/weakstream/weakstream/internal/base/
            - github.com/weakstream/weakstream/tokenize$
            - github.com/weakstream/weakstream/label$
            - github.com/weakstream/weakstream/infer$
            - github.com/weakstream/weakstream/embed$
            - github.com/weakstream/weakstream/pipeline$
            - github.com/weakstream/weakstream/stages$
            - github.com/weakstream/weakstream/internal/task$
            - github.com/weakstream/weakstream/internal/download$
            - github.com/weakstream/weakstream/internal/model
        layer-train:
          list-mode: lax
          files: ["${base-path}/internal/train/**", "!$test"]
          deny: *module
          allow:
            - github.com/weakstream/weakstream/internal/base/
            - github.com/weakstream/weakstream/tokenize$
            - github.com/weakstream/weakstream/label$
            - github.com/weakstream/weakstream/infer$
            - github.com/weakstream/weakstream/embed$
            - github.com/weakstream/weakstream/pipeline$
            - github.com/weakstream/weakstream/stages$
            - github.com/weakstream/weakstream/internal/task$
            - github.com/weakstream/weakstream/internal/download$
            - github.com/weakstream/weakstream/internal/model
            - github.com/weakstream/weakstream/internal/eval$
            - github.com/weakstream/weakstream/internal/train
        layer-authoring:
          list-mode: lax
          files: ["${base-path}/internal/authoring/**", "!$test", "!**/authoringtest/*"]
          deny: *module
          allow:
            - github.com/weakstream/weakstream/internal/base/
            - github.com/weakstream/weakstream/tokenize$
            - github.com/weakstream/weakstream/label$
            - github.com/weakstream/weakstream/infer$
            - github.com/weakstream/weakstream/embed$
            - github.com/weakstream/weakstream/pipeline$
            - github.com/weakstream/weakstream/stages$
            - github.com/weakstream/weakstream/internal/task$
            - github.com/weakstream/weakstream/internal/download$
            - github.com/weakstream/weakstream/internal/model
            - github.com/weakstream/weakstream/internal/eval$
            - github.com/weakstream/weakstream/internal/train
            - github.com/weakstream/weakstream/internal/authoring/
            - github.com/weakstream/weakstream/stages/redact$
        layer-service:
          list-mode: lax
          files: ["${base-path}/internal/service/**", "!$test"]
          deny: *module
          allow:
            - github.com/weakstream/weakstream/internal/base/
            - github.com/weakstream/weakstream/tokenize$
            - github.com/weakstream/weakstream/label$
            - github.com/weakstream/weakstream/infer$
            - github.com/weakstream/weakstream/embed$
            - github.com/weakstream/weakstream/pipeline$
            - github.com/weakstream/weakstream/stages$
            - github.com/weakstream/weakstream/internal/task$
            - github.com/weakstream/weakstream/internal/download$
            - github.com/weakstream/weakstream/internal/model
            - github.com/weakstream/weakstream/internal/eval$
            - github.com/weakstream/weakstream/internal/train
            - github.com/weakstream/weakstream/internal/codec
            - github.com/weakstream/weakstream/internal/connector/
            - github.com/weakstream/weakstream/internal/export$
            - github.com/weakstream/weakstream/internal/service
            - github.com/weakstream/weakstream/examples$
        layer-cli:
          list-mode: lax
          files: ["${base-path}/internal/cli/**", "!$test"]
          deny: *module
          allow:
            - github.com/weakstream/weakstream/internal/base/
            - github.com/weakstream/weakstream/tokenize$
            - github.com/weakstream/weakstream/label$
            - github.com/weakstream/weakstream/infer$
            - github.com/weakstream/weakstream/embed$
            - github.com/weakstream/weakstream/pipeline$
            - github.com/weakstream/weakstream/stages$
            - github.com/weakstream/weakstream/internal/task$
            - github.com/weakstream/weakstream/internal/download$
            - github.com/weakstream/weakstream/internal/model
            - github.com/weakstream/weakstream/internal/eval$
            - github.com/weakstream/weakstream/internal/train
            - github.com/weakstream/weakstream/internal/codec
            - github.com/weakstream/weakstream/internal/connector/
            - github.com/weakstream/weakstream/internal/export$
            - github.com/weakstream/weakstream/internal/service
            - github.com/weakstream/weakstream/examples$
            - github.com/weakstream/weakstream/internal/authoring/
  exclusions:
    rules:
      # A deferred Close of a resource that was only read, or whose result has already been checked.
      - linters: [errcheck]
        source: 'defer .*(Close|RemoveAll)\('
formatters:
  enable: [gofmt]
