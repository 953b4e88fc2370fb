//go:build kafka

package integration_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

const (
	expiringSASLAddress = "127.0.0.1:25412"
	readFaultsConfig    = `
auto.create.topics.enable=true
listeners=PLAINTEXT://127.0.0.1:25401,CONTROLLER://127.0.0.1:@CONTROLLER@,SASL_PLAINTEXT://` + expiringSASLAddress + `
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT
inter.broker.listener.name=PLAINTEXT
sasl.enabled.mechanisms=OAUTHBEARER
connections.max.reauth.ms=2000
listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
`
)

func TestSingleBroker_ReadFaults(t *testing.T) {
	c := startCluster(t, 1, 25401, readFaultsConfig)
	c.checkRunDetectsRecreation(t, "at-least-once")
	c.checkRunDetectsRecreation(t, "exactly-once", "--exactly-once")
	c.checkReplayDetectsRecreation(t)
	c.checkCompressedInputMemory(t)
	c.checkSessionsReauthenticate(t)
}

// startNamedMember starts a member whose group and input topic are name, and whose output topic is name-out.
func (c *cluster) startNamedMember(name string, flags ...string) *process {
	return startProcess(c.t, append([]string{"run", "--model", votesModelPath, "--topic", name, "--group", name, "--out-topic", name + "-out"}, flags...)...)
}

func (c *cluster) hasTopic(topic string) bool {
	topics, err := c.Admin.ListTopics(kadm.WithAuthorizedOps(c.t.Context())) // the option bypasses the client's cache
	testutil.RequireNoError(c.t, err)
	return topics.Has(topic)
}

func (c *cluster) deleteTopic(topic string) {
	_, err := c.Admin.DeleteTopic(c.t.Context(), topic)
	testutil.RequireNoError(c.t, err)
	c.WaitUntil("the deletion of "+topic, func() bool { return !c.hasTopic(topic) })
}

// produceToNewTopic uses new clients, because franz-go does not detect a re-created topic.
func (c *cluster) produceToNewTopic(topic string, records []*kgo.Record) {
	newClients := kafkatest.ConnectCluster(c.t, c.Brokers)
	newClients.CreateTopic(topic, 1)
	newClients.ProduceRecords(records...)
}

func (c *cluster) checkRunDetectsRecreation(t *testing.T, name string, flags ...string) {
	flags = append(flags, "--brokers", c.Brokers[0])
	inputs := kafkatest.GenerateTickets(name, 1, 0, 7+12)
	c.produceToNewTopic(name, inputs[:7])
	c.CreateTopic(name+"-out", 1)
	member := c.startNamedMember(name, flags...)
	c.WaitUntil("the first commit", func() bool { return c.GetLag(name, name) == 0 })

	member.sendSignal(syscall.SIGSTOP)
	c.deleteTopic(name)
	c.produceToNewTopic(name, inputs[7:])
	member.sendSignal(syscall.SIGCONT)
	member.requireExitCode(1)
	testutil.AssertContains(t, member.readLog(), "re-created", "--on-lost-offset")
	c.startNamedMember(name, flags...).requireExitCode(1)

	member = c.startNamedMember(name, append(flags, "--on-lost-offset", "earliest")...)
	outputs := c.StartTopicReader(name + "-out")
	outputs.WaitForDistinctIDs(len(inputs))
	testutil.AssertEqual(t, "output count", len(outputs.ReadAllRecords()), len(inputs))

	// A second member rebalances the group while the topic is deleted.
	otherMember := c.startNamedMember(name, flags...)
	c.WaitUntil("the second member", func() bool { return strings.Contains(otherMember.readLog(), "joined the group") })
	c.deleteTopic(name)
	otherMember.stopProcess()
	c.WaitUntil("a failed join", func() bool { return strings.Contains(member.readLog(), "failed; retrying") })
	member.stopProcess()
	testutil.AssertEqual(t, "the topic was auto-created", c.hasTopic(name), false)
}

func (c *cluster) checkReplayDetectsRecreation(t *testing.T) {
	c.produceToNewTopic("replayed", append(kafkatest.GenerateTickets("replayed", 1, 0, 7), &kgo.Record{Topic: "replayed", Value: []byte("invalid")}))
	outputPath := filepath.Join(t.TempDir(), "labels.jsonl")
	args := []string{"replay", "--model", votesModelPath, "--brokers", c.Brokers[0], "--topic", "replayed", "--output", outputPath, "--checkpoint", outputPath + ".json"}
	startProcess(t, append(args, "--on-error", "stop")...).requireExitCode(1)
	c.deleteTopic("replayed")
	c.produceToNewTopic("replayed", kafkatest.GenerateTickets("replayed", 1, 7, 12))
	resumed := startProcess(t, args...)
	resumed.requireExitCode(1)
	testutil.AssertContains(t, resumed.readLog(), "re-created")
}

func (c *cluster) checkCompressedInputMemory(t *testing.T) {
	const name, recordCount, maxMemoryMB = "compressed", 3000, 400
	c.CreateTopic(name, 1)
	c.CreateTopic(name+"-out", 1)
	value := fmt.Appendf(nil, `{"text":"refund","body":"refund","padding":%q}`, strings.Repeat("x", 100_000))
	records := make([]*kgo.Record, recordCount)
	for i := range records {
		records[i] = &kgo.Record{Topic: name, Value: value}
	}
	testutil.RequireNoError(t, c.NewClient(kgo.ProducerBatchCompression(kgo.ZstdCompression())).ProduceSync(t.Context(), records...).FirstErr())
	member := c.startNamedMember(name, "--brokers", c.Brokers[0])
	c.WaitUntil("lag 0", func() bool { return c.GetLag(name, name) == 0 })
	peakMB := member.readPeakMemoryMB()
	t.Logf("peak RSS with compressed input: %d MB", peakMB)
	if peakMB > maxMemoryMB {
		t.Errorf("peak RSS is %d MB, expected at most %d MB", peakMB, maxMemoryMB)
	}
	member.stopProcess()
}

// checkSessionsReauthenticate runs a member for more than two session lifetimes.
func (c *cluster) checkSessionsReauthenticate(t *testing.T) {
	const name = "expiring"
	c.CreateTopic(name, 1)
	c.CreateTopic(name+"-out", 1)
	tokenPath := testutil.WriteFile(t, t.TempDir(), "token", newUnsignedToken(time.Hour))
	member := c.startNamedMember(name, "--brokers", expiringSASLAddress, "--sasl-mechanism", "oauthbearer", "--sasl-password-file", tokenPath,
		"--sasl-extensions", "logicalCluster=test")
	inputs := kafkatest.GenerateTickets(name, 1, 0, 10)
	for _, record := range inputs {
		c.ProduceRecords(record)
		time.Sleep(500 * time.Millisecond)
	}
	testutil.AssertEqual(t, "duplicate count", c.StartTopicReader(name+"-out").VerifyLabels(inputs), 0)
	member.stopProcess()
	testutil.AssertEqual(t, "generation count", strings.Count(member.readLog(), "joined the group"), 1)
	testutil.AssertEqual(t, "warning count", strings.Count(member.readLog(), `"level":"warn"`), 0)
}
