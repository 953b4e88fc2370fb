package kafka

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/segmentio/kafka-go"

	"github.com/weakstream/weakstream/stages"
)

// headerPrefix is the key prefix of the headers that weakstream adds.
const headerPrefix = "weakstream-"

// A message is the label, tombstone or dead letter of one record, for one topic.
type message struct {
	destination *destination // nil if the record has no output
	key, value  []byte
	headers     []stages.Header
	unixMillis  int64
	record      *stages.Record
}

// estimateSize returns an upper bound on the uncompressed size of the message in a batch.
func (m *message) estimateSize() int {
	const messageOverhead, headerOverhead = 32, 10 // lengths, offset delta and timestamp delta
	size := messageOverhead + len(m.key) + len(m.value)
	for _, header := range m.headers {
		size += headerOverhead + len(header.Key) + len(header.Value)
	}
	return size
}

func (m *message) hasDestination() bool { return m.destination != nil }

func (m *message) isDeadLetter() bool { return m.hasDestination() && m.destination.isForDeadLetters }

// isResult reports whether the message is a label or a tombstone.
func (m *message) isResult() bool { return m.hasDestination() && !m.destination.isForDeadLetters }

// newResultMessage returns the message of a record without a fault. The caller sets its destination.
func newResultMessage(record *stages.Record, unixMillis int64) message {
	key, headers := record.GetOutputEnvelope()
	output := message{key: key, value: record.Output, unixMillis: unixMillis, record: record}
	for _, header := range headers {
		if isCloudEventIdentityHeader(header.Key) {
			header.Key = headerPrefix + "source-" + header.Key
		} else if strings.HasPrefix(header.Key, headerPrefix) || isValueFormatHeader(header.Key) {
			continue
		}
		output.headers = append(output.headers, header)
	}
	return output
}

// newDeadLetter returns the message of a record that has a fault.
func newDeadLetter(target *destination, record *stages.Record, unixMillis int64) message {
	// The fault headers of a replayed dead letter are stale.
	headers := slices.DeleteFunc(slices.Clone(record.Headers), func(header stages.Header) bool { return strings.HasPrefix(header.Key, headerPrefix) })
	headers = append(headers,
		stages.Header{Key: headerPrefix + "reason", Value: []byte(record.Fault.Reason)},
		stages.Header{Key: headerPrefix + "error", Value: []byte(record.Fault.Message)},
		stages.Header{Key: headerPrefix + "stage", Value: []byte(record.Fault.Stage)},
		stages.Header{Key: headerPrefix + "source-topic", Value: []byte(record.Origin.Name)},
		stages.Header{Key: headerPrefix + "source-partition", Value: []byte(strconv.Itoa(record.Origin.Partition))},
		stages.Header{Key: headerPrefix + "source-offset", Value: []byte(strconv.FormatInt(record.Origin.Offset, 10))},
	)
	return message{destination: target, key: record.Key, value: record.Value, headers: headers, unixMillis: unixMillis, record: record}
}

// reduceDeadLetter removes the next possible cause of the broker's rejection err, and reports whether one remained.
// The source coordinates are always retained.
func (m *message) reduceDeadLetter(err error) bool {
	const omittedKey = headerPrefix + "omitted"
	lastHeader := &m.headers[len(m.headers)-1]
	switch {
	case m.key == nil && errors.Is(err, kafka.InvalidRecord): // a compacted topic requires a key
		origin := m.record.Origin
		m.key = fmt.Appendf(nil, "%s:%d:%d", origin.Name, origin.Partition, origin.Offset)
	case lastHeader.Key != omittedKey:
		m.value = []byte{} // a replay would forward null as a tombstone
		m.headers = append(m.headers, stages.Header{Key: omittedKey, Value: []byte("value")})
	case string(lastHeader.Value) == "value":
		lastHeader.Value = []byte("value,key,headers")
		m.key = nil
		m.headers = slices.DeleteFunc(m.headers, func(header stages.Header) bool {
			return !strings.HasPrefix(header.Key, headerPrefix) || header.Key == headerPrefix+"error"
		})
	default:
		return false
	}
	return true
}

// isCloudEventIdentityHeader reports whether a header identifies the input as a CloudEvent. On the result it
// would make a consumer discard the result as a duplicate of the input, or decode it as the input's type.
func isCloudEventIdentityHeader(headerKey string) bool {
	const prefixLength = len("ce_")
	if len(headerKey) <= prefixLength || !strings.EqualFold(headerKey[:prefixLength], "ce_") && !strings.EqualFold(headerKey[:prefixLength], "ce-") {
		return false
	}
	return slices.Contains([]string{"id", "source", "type", "specversion", "time"}, strings.ToLower(headerKey[prefixLength:]))
}

// isValueFormatHeader reports whether a header specifies the type or schema of the input value, and so is
// incorrect for the output value. Key schema headers remain valid, since the key is unchanged.
func isValueFormatHeader(headerKey string) bool {
	name := strings.Map(func(character rune) rune {
		if !unicode.IsLetter(character) {
			return -1
		}
		return unicode.ToLower(character)
	}, headerKey)
	return strings.HasSuffix(name, "contenttype") || name == "contentencoding" || name == "typeid" || strings.HasPrefix(name, "apicuriovalue") ||
		strings.Contains(name, "schema") && !strings.Contains(name, "key")
}
