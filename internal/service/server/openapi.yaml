openapi: 3.1.0
info:
  title: weakstream
  version: "1"
  description: Labels JSON records with one model. Later versions may add properties to any response.
security: []
paths:
  /v1/label:
    post:
      operationId: labelRecords
      summary: Label one record, or an array of records
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
                - $ref: "#/components/schemas/Record"
                - {type: array, items: {$ref: "#/components/schemas/Record"}}
      responses:
        "200":
          description: The record's output. For an array, one output or error per element, in order, all from one model.
          content:
            application/json:
              schema:
                anyOf:
                  - $ref: "#/components/schemas/Output"
                  - $ref: "#/components/schemas/Filtered"
                  - type: array
                    items:
                      anyOf:
                        - $ref: "#/components/schemas/Output"
                        - $ref: "#/components/schemas/Filtered"
                        - $ref: "#/components/schemas/Error"
        "400":
          description: The body is not a JSON object or array.
          content: &error
            application/json: {schema: {$ref: "#/components/schemas/Error"}}
        "408": {description: The body was not received within the timeout., content: *error}
        "413": {description: "The body, the array or the single record exceeds its limit.", content: *error}
        "422": {description: The single record cannot be labeled., content: *error}
        "429":
          description: The limit of concurrent requests is reached.
          headers:
            Retry-After: {description: The seconds to wait., required: true, schema: {type: integer}}
          content: *error
        "500": {description: A stage failed., content: *error}
        "503": {description: The records were not labeled within the timeout., content: *error}
  /v1/model:
    get:
      operationId: getModel
      summary: Describe the model in use
      responses:
        "200":
          description: The model that labels the next request.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Model"}}
  /openapi.json:
    get:
      operationId: getOpenAPIDocument
      summary: Get this document
      responses:
        "200":
          description: The OpenAPI document.
          content:
            application/json: {schema: {type: object}}
  /healthz:
    get:
      operationId: checkLiveness
      summary: Check liveness
      responses: &probe
        "200":
          description: The check passed.
          content: &text
            text/plain: {schema: {type: string}}
        "503": {description: The check failed. The body has the cause., content: *text}
  /readyz:
    get:
      operationId: checkReadiness
      summary: Check readiness
      responses: *probe
  /metrics:
    get:
      operationId: getMetrics
      summary: Get the metrics
      responses:
        "200": {description: The metrics in Prometheus's text format., content: *text}
components:
  schemas:
    Record:
      description: An object with the fields that `input` of /v1/model names, and those that the LFs read.
      type: object
      additionalProperties: true
    Output: {$ref: "#/components/schemas/Result"}
    Result:
      description: The task determines which of the optional properties are present.
      type: object
      required: [id, model]
      properties:
        id: {type: string, description: "The record's id, or else its position in the request."}
        model: {type: string, description: The model's id.}
        spans: {type: array, items: {$ref: "#/components/schemas/Span"}}
        sentences: {type: array, items: {$ref: "#/components/schemas/Sentence"}}
        tokens: {type: array, items: {$ref: "#/components/schemas/Token"}}
        truncated: {type: boolean, description: The encoder read only a prefix of the text.}
        fields: {type: object, additionalProperties: true, description: The values of output.fields.}
        <<: &classification
          text: {type: string, description: The text after redaction.}
          label: {type: [string, "null"], description: The class. It is null unless the status is labeled.}
          labels: &names {type: array, items: {type: string}}
          confidence: &probability {type: number, minimum: 0, maximum: 1}
          status: {type: string, enum: [labeled, unrelated, no_votes, tie, low_confidence]}
          probs: &probabilities {type: object, additionalProperties: *probability}
          parent: {type: [string, "null"]}
          parents: *names
          parent_probs: *probabilities
          votes:
            description: The label or labels of each LF that voted.
            type: object
            additionalProperties: {anyOf: [{type: string}, *names]}
          triaged: {type: boolean, description: The class was predicted without the encoder.}
          likelihoods:
            type: object
            additionalProperties:
              type: object
              required: [log_density]
              properties: {log_density: {type: number}, posterior: *probability}
    Sentence:
      type: object
      required: [start, end, status, probs, votes]
      properties:
        start: &start {type: integer, minimum: 0, description: "The inclusive offset, in the unit of output.offsets."}
        end: &end {type: integer, minimum: 0, description: The exclusive offset.}
        <<: *classification
    Span:
      type: object
      required: [start, end, label, confidence, votes]
      properties: {start: *start, end: *end, text: {type: string}, label: {type: string}, confidence: *probability, votes: *names}
    Token:
      type: object
      required: [start, end, probs]
      properties: {start: *start, end: *end, text: {type: string}, probs: *probabilities}
    Filtered:
      description: The task's input.where is false for the record.
      type: object
      required: [status]
      properties:
        status: {type: string, enum: [filtered]}
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
        reason: {type: string, description: "The kind of a record's fault, such as no_text."}
        stage: {type: string, description: The stage that rejected the record.}
    Model:
      type: object
      required: [id, classes, multi_label, entities, lfs, rows, input, output]
      properties:
        id: {type: string, description: The value of `model` in its results.}
        name: {type: string, description: The task's name.}
        classes: *names
        parents: {type: object, additionalProperties: *names, description: The classes of each parent in a hierarchy.}
        multi_label: {type: boolean, description: "Results have `labels` and `parents` instead of `label`, `confidence` and `parent`."}
        entities: *names
        lfs: *names
        class_model: {type: string}
        span_model: {type: string}
        encoder: {type: string}
        rows: {type: integer, description: The size of the training sample.}
        input:
          description: The paths of the record's fields.
          type: object
          required: [text, id]
          properties: {text: *names, id: {type: string}, tokens: {type: string}, pos: {type: string}, pair: *names, unit: {type: string}}
        output:
          type: object
          required: [offsets]
          properties: {offsets: {type: string, enum: [chars, bytes, utf16]}, fields: *names, merge_into: {type: string}, redact: *names}
