package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/weakstream/weakstream/internal/codec"
	"github.com/weakstream/weakstream/internal/codec/protobuf"
	"github.com/weakstream/weakstream/internal/codec/registry"
	"github.com/weakstream/weakstream/internal/connector/kafka"
)

// kafkaFlags select the input topics and configure the connections.
type kafkaFlags struct {
	connection kafka.Connection
	topics     topicList
	registry   registry.Config
	protobuf   protobuf.Config
}

func (k *kafkaFlags) addFlags(flags *pflag.FlagSet) {
	connection := &k.connection
	flags.Var((*secretList)(&connection.Brokers), "brokers", "Kafka `addresses`, as comma-separated HOST:PORT pairs")
	flags.Var(&k.topics, "topic", "`topic` to read; repeat the flag or use commas for several")
	flags.BoolVar(&connection.TLS, "tls", false, "connect with TLS")
	flags.StringVar(&connection.TLSCA, "tls-ca", "", "PEM `file` of the certificate authorities to trust, instead of the system's")
	flags.StringVar(&connection.TLSCert, "tls-cert", "", "PEM `file` of this client's certificate")
	flags.StringVar(&connection.TLSKey, "tls-key", "", "PEM `file` of this client's key")
	flags.StringVar(&connection.SASLMechanism, "sasl-mechanism", "", "SASL `mechanism`: plain, scram-sha-256, scram-sha-512 or oauthbearer")
	flags.StringVar(&connection.SASLUser, "sasl-user", "", "SASL user `name`")
	flags.Var((*secretList)(&connection.SASLExtensions), "sasl-extensions", "comma-separated KEY=VALUE `pairs` that oauthbearer sends with the token")
	flags.StringVar(&connection.SASLPasswordFile, "sasl-password-file", "", "`file` with the password or token (or set WEAKSTREAM_SASL_PASSWORD)")
	flags.StringVar(&k.registry.URL, "schema-registry", "", "`URL` of the registry, for registry-framed Avro, Protobuf or JSON values")
	flags.StringVar(&k.registry.User, "schema-registry-user", "", "user `name` for the registry")
	flags.StringVar(&k.registry.PasswordFile, "schema-registry-password-file", "", "`file` with its password (or set WEAKSTREAM_SCHEMA_REGISTRY_PASSWORD)")
	flags.StringVar(&k.registry.TokenFile, "schema-registry-token-file", "", "`file` with a bearer token for the registry (or set WEAKSTREAM_SCHEMA_REGISTRY_TOKEN)")
	flags.StringVar(&k.registry.Cluster, "schema-registry-cluster", "", "the registry's logical cluster `id`, for a token on Confluent Cloud")
	flags.StringVar(&k.registry.IdentityPool, "schema-registry-identity-pool", "", "identity pool `id`, for a token on Confluent Cloud")
	flags.StringVar(&k.registry.CAFile, "schema-registry-ca", "", "PEM `file` of the certificate authorities to trust for the registry")
	flags.StringVar(&k.protobuf.DescriptorPath, "proto-descriptor", "", "descriptor set `file`, for Protobuf values without registry framing")
	flags.StringVar(&k.protobuf.MessageName, "proto-message", "", "full `name` of their message type, such as support.Ticket")
}

// validateFlags checks the flags against the value of --format and the output topics, which may be empty.
func (k *kafkaFlags) validateFlags(format string, outputTopics kafka.Topics) error {
	if len(k.connection.Brokers) == 0 || len(k.topics) == 0 {
		return newUsageError("reading from Kafka requires both --brokers and --topic")
	}
	if err := k.validateCodec(format); err != nil {
		return err
	}
	if err := outputTopics.ValidateNames(k.topics); err != nil {
		return usageError{err}
	}
	return nil
}

func (k *kafkaFlags) validateCodec(format string) error {
	valueCodec, err := codec.FindCodec(format)
	hasRegistry, hasProtoFlag := k.registry.URL != "", k.protobuf != protobuf.Config{}
	switch isProtobuf := valueCodec.Name == codec.ProtobufName; {
	case err != nil:
		return newUsageError("--format: %w", err)
	case hasProtoFlag && !isProtobuf:
		return newUsageError("--proto-descriptor and --proto-message have no effect on --format %s; remove them, or pass --format protobuf", valueCodec.Name)
	case hasProtoFlag && hasRegistry:
		return newUsageError("--proto-descriptor and --proto-message are for values without registry framing; remove them, or --schema-registry")
	case isProtobuf && !hasRegistry && (k.protobuf.DescriptorPath == "" || k.protobuf.MessageName == ""):
		return newUsageError("--format protobuf requires --schema-registry, or both --proto-descriptor and --proto-message")
	case valueCodec.RequiresRegistry() && !hasRegistry:
		return newUsageError("--format %s requires --schema-registry", valueCodec.Name)
	case !valueCodec.SupportsRegistry() && hasRegistry:
		return newUsageError("--schema-registry has no effect on --format %s; remove it, or pass --format avro, protobuf or json", valueCodec.Name)
	}
	return nil
}

// A topicList is a comma-separated flag value that is sorted and has no duplicates, so that a checkpoint does
// not depend on the order of the flags.
type topicList []string

func (l *topicList) String() string { return strings.Join(*l, ",") }
func (l *topicList) Type() string   { return "stringSlice" }

func (l *topicList) Set(text string) error {
	*l = slices.Compact(slices.Sorted(slices.Values(append(*l, splitList(text)...))))
	return nil
}

// splitList returns the items of a comma-separated list.
func splitList(text string) (items []string) {
	for item := range strings.FieldsFuncSeq(text, func(character rune) bool { return character == ',' }) {
		items = append(items, strings.TrimSpace(item))
	}
	return items
}

// A secretList is a comma-separated flag value that may contain a secret. Set never fails, because pflag's
// error would quote the value.
type secretList []string

func (l *secretList) String() string { return "" }
func (l *secretList) Type() string   { return "stringSlice" }

func (l *secretList) Set(text string) error {
	*l = append(*l, splitList(text)...)
	return nil
}

// lostOffsetFlag is the value of --on-lost-offset.
type lostOffsetFlag string

func (f *lostOffsetFlag) addFlag(flags *pflag.FlagSet) {
	flags.StringVar((*string)(f), "on-lost-offset", "fail", "`policy` when the next offset has been deleted or truncated: fail, or resume from earliest or latest")
}

func (f lostOffsetFlag) validateFlag() error {
	return validateChoice("on-lost-offset", string(f), "fail", "earliest", "latest")
}

// getPosition returns the empty position for fail.
func (f lostOffsetFlag) getPosition() kafka.Position {
	if f == "fail" {
		return ""
	}
	return kafka.Position(f)
}

// rangeFlags bound the range of a topic that is read.
type rangeFlags struct{ from, to kafka.Position }

func (r *rangeFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar((*string)(&r.from), "from", string(kafka.Earliest), "first `position` to read: earliest, latest, an RFC 3339 time, an offset, or [TOPIC:]PARTITION:OFFSET,...")
	flags.StringVar((*string)(&r.to), "to", string(kafka.Latest), "exclusive end `position`, in the syntax of --from")
}

func (r *rangeFlags) validateFlags(topics []string) error {
	if err := kafka.ValidateRange(r.from, r.to, topics...); err != nil {
		return usageError{fmt.Errorf("--from or --to: %w", err)}
	}
	return nil
}

// addTopicFlags adds the flags of the commands that write to topics.
func addTopicFlags(flags *pflag.FlagSet, topics *kafka.Topics) {
	flags.StringVar(&topics.Labels, "out-topic", "", "`topic` to write the labels to; {label} in it is replaced by each label of a record")
	flags.StringVar(&topics.Unlabeled, "unlabeled-topic", "", "`topic` to write the results without a label to")
	flags.StringVar(&topics.DeadLetters, "dead-letter-topic", "", "`topic` to write the records that cannot be labeled to")
	flags.BoolVar(&topics.KeepTimestamp, "keep-timestamp", false, "assign each output its source's timestamp instead of the produce time")
	flags.StringVar(&topics.Compression, "compression", kafka.DefaultCompression, "`codec` of the outputs: none, gzip, snappy, lz4 or zstd")
}

// applyFaultPolicy resolves --on-error, and clears the dead-letter topic if the policy does not use it.
// defaultPolicy applies when neither is set.
func applyFaultPolicy(onError, defaultPolicy string, topics *kafka.Topics) (stopAtFault bool, err error) {
	if topics.DeadLetters != "" {
		defaultPolicy = "dead-letter"
	}
	switch policy := cmp.Or(onError, defaultPolicy); {
	case policy == "dead-letter" && topics.DeadLetters == "":
		return false, newUsageError("--on-error dead-letter requires --dead-letter-topic")
	case policy == "dead-letter":
		return false, nil
	default:
		topics.DeadLetters = ""
		return policy == "stop", validateChoice("on-error", policy, "stop", "skip", "dead-letter")
	}
}
