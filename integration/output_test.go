//go:build kafka

package integration_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

const authorizerConfig = `
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
`

func TestOutput_RejectionsCompressionAndQuota(t *testing.T) {
	c := startCluster(t, 1, 25301, authorizerConfig)
	c.checkRejections(t)
	c.checkCompression(t)
	c.checkQuota(t) // last, since the quota applies to every weakstream process
}

func generateIncompressibleText(seed byte, length int) string {
	data := make([]byte, length*3/4)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return base64.StdEncoding.EncodeToString(data)
}

func newTicket(topic string, id int, padding string) *kgo.Record {
	return &kgo.Record{Topic: topic, Key: fmt.Append(nil, id), Value: fmt.Appendf(nil, `{"id":"%d","body":"refund","text":"refund"}`, id),
		Headers: []kgo.RecordHeader{{Key: "padding", Value: []byte(padding)}}}
}

// startMembers starts a member for each guarantee. The group, which is also the output topic, is its key.
func (c *cluster) startMembers(t *testing.T, inputTopic string, outputSettings []string, flags ...string) map[string]*process {
	members := map[string]*process{}
	for _, isExactlyOnce := range []bool{false, true} {
		group := fmt.Sprint(inputTopic, "-", isExactlyOnce)
		c.CreateTopic(group, 2, outputSettings...)
		c.CreateTopic(group+"-dead", 1, outputSettings...)
		members[group] = startProcess(t, append([]string{"run", "--model", votesModelPath, "--brokers", c.Brokers[0], "--topic", inputTopic, "--group", group,
			"--out-topic", group, "--dead-letter-topic", group + "-dead", "--listen", "127.0.0.1:0", fmt.Sprint("--exactly-once=", isExactlyOnce)}, flags...)...)
	}
	return members
}

func (c *cluster) waitForZeroLag(members map[string]*process, inputTopic string) {
	for group, member := range members {
		c.WaitUntil("zero lag in group "+group, func() bool {
			select {
			case <-member.exited:
				c.t.Fatalf("the member of group %s exited", group)
			default:
			}
			return c.GetLag(group, inputTopic) == 0
		})
	}
}

func (c *cluster) setMaxMessageBytes(topic string, limit int) {
	results, err := c.Admin.AlterTopicConfigs(c.t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new(fmt.Sprint(limit))}}, topic)
	testutil.RequireNoError(c.t, err)
	testutil.RequireNoError(c.t, results[0].Err)
}

func (c *cluster) checkRejections(t *testing.T) {
	const topic = "rejections"
	c.CreateTopic(topic, 1)
	// The at-least-once member is not authorized to describe its output topic. The exactly-once member is.
	for _, acl := range []*kadm.ACLBuilder{
		kadm.NewACLs().Allow("User:ANONYMOUS").AllowHosts().Operations(kadm.OpAll),
		kadm.NewACLs().Deny("User:ANONYMOUS").DenyHosts().Operations(kadm.OpDescribeConfigs),
	} {
		results, err := c.Admin.CreateACLs(t.Context(), acl.Topics(topic+"-false").ResourcePatternType(kadm.ACLPatternLiteral))
		testutil.RequireNoError(t, err)
		testutil.RequireNoError(t, results[0].Err)
	}
	members := c.startMembers(t, topic, []string{"cleanup.policy=compact", "max.message.bytes=20000", "message.timestamp.before.max.ms=86400000"}, "--keep-timestamp")
	large := generateIncompressibleText(0, 35_000)
	var inputs []*kgo.Record
	for id := range 12 {
		inputs = append(inputs, newTicket(topic, id, ""))
	}
	inputs[1].Key = nil
	inputs[3].Timestamp = time.Now().AddDate(0, 0, -3)
	inputs[5].Value = []byte(large)
	for _, id := range []int{6, 8, 10} {
		inputs[id] = newTicket(topic, id, large)
	}
	c.ProduceRecords(inputs[:8]...)
	c.waitForZeroLag(members, topic)
	for i, limit := range []int{50_000, 20_000} {
		for group := range members {
			c.setMaxMessageBytes(group, limit)
		}
		// A broker applies metadata changes in order, so the limit is in effect once a later topic exists.
		c.CreateTopic(fmt.Sprint("barrier-", i), 1)
		c.ProduceRecords(inputs[8+2*i:][:2]...)
		c.waitForZeroLag(members, topic)
	}
	for group, member := range members {
		member.stopProcess()
		duplicateCount := c.StartTopicReader(group).VerifyLabels([]*kgo.Record{inputs[0], inputs[2], inputs[4], inputs[7], inputs[8], inputs[9], inputs[11]})
		testutil.AssertEqual(t, "duplicates in "+group, duplicateCount, 0)
		var actual []string
		for _, deadLetter := range c.StartTopicReader(group + "-dead").ReadAllRecords() {
			headers := map[string]string{}
			for _, header := range deadLetter.Headers {
				headers[strings.TrimPrefix(header.Key, "weakstream-")] = string(header.Value)
			}
			actual = append(actual, strings.Join([]string{headers["source-offset"], headers["reason"], headers["omitted"]}, " "))
		}
		testutil.AssertEqual(t, "dead letters of "+group, actual, []string{
			"1 output_rejected ", "3 output_rejected ", "5 undecodable value", "6 output_too_large value,key,headers", "10 output_too_large value,key,headers",
		})
	}
}

// checkCompression relies on the broker, which decompresses and validates each batch.
func (c *cluster) checkCompression(t *testing.T) {
	c.CreateTopic("codecs", 1)
	inputs := kafkatest.GenerateTickets("codecs", 1, 0, 1000)
	c.ProduceRecords(inputs...)
	for expectedAttributes, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		c.CreateTopic(codec, 1)
		startProcess(t, "replay", "--model", votesModelPath, "--brokers", c.Brokers[0], "--topic", "codecs", "--out-topic", codec, "--compression", codec).requireExitCode(0)
		reader := c.StartTopicReader(codec)
		testutil.AssertEqual(t, "duplicates in "+codec, reader.VerifyLabels(inputs), 0)
		testutil.AssertEqual(t, "attributes in "+codec, int(reader.ReadAllRecords()[0].Attrs.CompressionType()), expectedAttributes)
	}
}

// checkQuota writes 24 seconds of a quota. Written at once, that would be throttled for longer than a request's timeout.
func (c *cluster) checkQuota(t *testing.T) {
	const topic, bytesPerSecond, recordCount, recordBytes = "quota", 50_000, 240, 2200
	results, err := c.Admin.AlterClientQuotas(t.Context(), []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: new("weakstream")}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: bytesPerSecond}},
	}})
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, results[0].Err)
	c.CreateTopic(topic, 3)
	var inputs []*kgo.Record
	for id := range recordCount {
		inputs = append(inputs, newTicket(topic, id, generateIncompressibleText(byte(id), recordBytes)))
		inputs[id].Partition = int32(id % 3)
	}
	c.ProduceRecords(inputs...)
	members := c.startMembers(t, topic, nil, "--stall-timeout", "10s")
	for group, member := range members {
		c.WaitUntil("zero lag in group "+group, func() bool {
			if member.getProbeStatus("/healthz") == http.StatusServiceUnavailable {
				t.Fatalf("the member of group %s is unhealthy under the quota", group)
			}
			time.Sleep(200 * time.Millisecond)
			return c.GetLag(group, topic) == 0
		})
	}
	for group, member := range members {
		member.stopProcess()
		testutil.AssertEqual(t, "duplicates in "+group, c.StartTopicReader(group).VerifyLabels(inputs), 0)
	}
}
