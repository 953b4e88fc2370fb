package cli

import "github.com/weakstream/weakstream/internal/base/hint"

// flagHints names the flags that fix the errors of the other packages, which do not reference flags.
var flagHints = hint.Table{
	hint.Input:           "check --input",
	hint.InputFormat:     "select the input's format with --format",
	hint.TextFormat:      "for plain text pass --format text",
	hint.RegistryFormat:  "for registry-framed values pass --schema-registry, with --format avro, protobuf or json",
	hint.MaxRecordBytes:  "--max-record-bytes sets the limit",
	hint.FaultPolicy:     "to continue after such records, pass --dead-letter-topic TOPIC or --on-error skip",
	hint.FaultLimit:      "if the format and field are correct, raise --max-consecutive-faults to pass these records",
	hint.GoldFile:        "--gold selects the file",
	hint.GoldField:       "--gold-field selects the field",
	hint.TargetPrecision: "--target-precision sets the target",
	hint.Encoder:         "--encoder selects the encoder's directory or hub name",
	hint.EncoderSetup:    "pass `setup` the same --model, --encoder and --encoder-backend",
	hint.EncoderBackend:  "--encoder-backend selects the back end",

	hint.LLMMissing:     "pass --llm-url and --llm-model to send it a sample of the texts",
	hint.LLMEndpoint:    "check --llm-url and --llm-model",
	hint.LLMCredentials: "set WEAKSTREAM_LLM_API_KEY to a valid key for --llm-url",
	hint.LLMConcurrency: "lower --llm-concurrency, or check the quota; the replies so far are cached",

	hint.Brokers:              "check --brokers",
	hint.BrokerCredentials:    "remove them from --brokers, and pass --sasl-mechanism, --sasl-user and --sasl-password-file",
	hint.SASLExtensions:       "check --sasl-extensions and --sasl-mechanism",
	hint.SASLCredentials:      "check --sasl-user and the password or token",
	hint.SASLMechanism:        "check --sasl-mechanism and --sasl-user",
	hint.SASLPasswordFile:     "check --sasl-password-file, or set WEAKSTREAM_SASL_PASSWORD",
	hint.TLSAuthority:         "--tls-ca selects the PEM file of the broker's certificate authority",
	hint.TLSKeyPair:           "check --tls-cert and --tls-key",
	hint.DisableTLS:           "check the port, or omit --tls",
	hint.ClientAuthentication: "check --brokers; the listener may require --tls-cert and --tls-key, or --sasl-mechanism",
	hint.SecureListener:       "check --brokers; the listener may require --tls or --sasl-mechanism",
	hint.KeepTimestamp:        "omit --keep-timestamp, or raise that limit",
	hint.Compression:          "select another codec with --compression",
	hint.UnlabeledTopic:       "pass --unlabeled-topic TOPIC for such records",
	hint.SessionTimeout:       "check --group and --session-timeout",
	hint.LostOffset:           "to continue with the records that remain, pass `run` or `replay` --on-lost-offset earliest",

	hint.SchemaRegistry:             "check --schema-registry",
	hint.SchemaRegistryCredentials:  "check --schema-registry, --schema-registry-user and its password",
	hint.SchemaRegistryPasswordFile: "check --schema-registry-password-file, or set WEAKSTREAM_SCHEMA_REGISTRY_PASSWORD",
	hint.SchemaRegistryToken:        "check --schema-registry-token-file, or set WEAKSTREAM_SCHEMA_REGISTRY_TOKEN",
	hint.SchemaRegistryAuthority:    "check --schema-registry-ca",
	hint.ProtoDescriptor:            "--proto-descriptor selects the binary descriptor set, which must include the imports",
	hint.ProtoMessage:               "--proto-message selects the message type",

	hint.ListenAddress:     "pass --listen an unused address, such as 127.0.0.1:8080",
	hint.MaxRequests:       "--max-requests sets the limit",
	hint.MaxBodyBytes:      "--max-body-bytes sets the limit",
	hint.MaxRequestRecords: "--max-records sets the limit",
	hint.RequestTimeout:    "--timeout sets the limit",
}
