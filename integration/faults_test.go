//go:build kafka

package integration_test

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

// weakstream connects to node n through a proxy on port 2511n. The test's client connects directly.
const proxiedListeners = `
listeners=PLAINTEXT://127.0.0.1:2500@NODE@,CONTROLLER://127.0.0.1:@CONTROLLER@,PROXIED://127.0.0.1:2510@NODE@
advertised.listeners=PLAINTEXT://127.0.0.1:2500@NODE@,PROXIED://127.0.0.1:2511@NODE@
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,PROXIED:PLAINTEXT
`

const (
	proxiedBrokers   = "127.0.0.1:25111,127.0.0.1:25112,127.0.0.1:25113"
	partitionCount   = 3 // of each input topic
	atLeastOnceGroup = "at-least-once"
	exactlyOnceGroup = "exactly-once"
)

var inputTopics = []string{"in", "in2"}

// A consumerGroup has three destinations, whose names start with its own.
type consumerGroup struct {
	name           string
	members        []*process
	output         *kafkatest.TopicReader
	duplicateCount int // after the previous fault
}

func (g *consumerGroup) listDestinations() []string {
	return []string{g.name + ".billing", g.name + ".outage", g.name + ".unlabeled"}
}

// listExpectedTopics returns the destinations for the labels in an output.
func (g *consumerGroup) listExpectedTopics(output *kgo.Record) (topics []string) {
	for _, class := range []string{"billing", "outage"} {
		if bytes.Contains(output.Value, fmt.Appendf(nil, `"label":%q`, class)) {
			topics = append(topics, g.name+"."+class)
		}
	}
	if topics == nil {
		return []string{g.name + ".unlabeled"}
	}
	return topics
}

// A faultScenario applies the same faults to two consumer groups, one per delivery guarantee.
type faultScenario struct {
	*cluster
	groups  []*consumerGroup
	proxies []*proxy
	inputs  []*kgo.Record
}

func (s *faultScenario) addMembers() {
	for _, group := range s.groups {
		member := startProcess(s.t, "run", "--model", routingModelPath, "--brokers", proxiedBrokers, "--topic", inputTopics[0], "--topic", inputTopics[1],
			"--group", group.name, "--out-topic", group.name+".{label}", "--unlabeled-topic", group.name+".unlabeled",
			"--workers", "1", "--listen", "127.0.0.1:0", "--stall-timeout", "5s", fmt.Sprint("--exactly-once=", group.name == exactlyOnceGroup))
		group.members = append(group.members, member)
	}
}

// removeOldestMembers calls terminate on each group's oldest member, and removes it.
func (s *faultScenario) removeOldestMembers(terminate func(*process)) {
	for _, group := range s.groups {
		terminate(group.members[0])
		group.members = group.members[1:]
	}
}

func (s *faultScenario) waitForStableGroups() {
	for _, group := range s.groups {
		s.WaitUntil("a stable group "+group.name, func() bool {
			descriptions, err := s.Admin.DescribeGroups(s.t.Context(), group.name)
			return err == nil && descriptions[group.name].State == "Stable" && len(descriptions[group.name].Members) == len(group.members)
		})
	}
}

// generateTickets returns records for both input topics. One in ten has no sentence, and one in ten a sentence of each class.
func generateTickets(firstID, count int) []*kgo.Record {
	records := slices.Concat(
		kafkatest.GenerateTickets(inputTopics[0], partitionCount, firstID, count/2),
		kafkatest.GenerateTickets(inputTopics[1], partitionCount, firstID+count/2, count-count/2))
	for i, record := range records {
		switch id := firstID + i; id % 10 {
		case 0:
			record.Value = fmt.Appendf(nil, `{"id":"%d","body":""}`, id)
		case 1:
			record.Value = fmt.Appendf(nil, `{"id":"%d","body":"Please refund invoice %[1]d today. The site is down since %[1]d."}`, id)
		}
	}
	return records
}

func (s *faultScenario) generateInputs(count int) []*kgo.Record {
	records := generateTickets(len(s.inputs), count)
	s.inputs = append(s.inputs, records...)
	return records
}

// checkRecovery calls injectFault while both groups have a backlog, then clearFault if it is not nil, and checks
// that both groups reach zero lag. Only the at-least-once group may write duplicates, and only if isGraceful is false.
func (s *faultScenario) checkRecovery(name string, isGraceful bool, injectFault, clearFault func()) {
	s.waitForStableGroups()
	start := time.Now()
	processedCount := len(s.inputs)
	s.ProduceRecords(s.generateInputs(3000)...)
	for _, group := range s.groups {
		group.output.WaitForDistinctIDs(processedCount + 1)
	}
	for _, group := range s.groups {
		if group.output.GetDistinctIDCount() == len(s.inputs) {
			s.t.Fatalf("%s: group %s processed all records before the fault, expected a backlog", name, group.name)
		}
	}
	injectFault()
	s.ProduceInTransaction(false, generateTickets(1_000_000, 30)...)
	s.ProduceInTransaction(true, s.generateInputs(30)...)
	if clearFault != nil {
		clearFault()
	}
	report := name + ":"
	for _, group := range s.groups {
		s.WaitUntil("zero lag of "+group.name+" after "+name, func() bool { return s.GetLag(group.name, inputTopics...) == 0 })
		duplicateCount := group.output.VerifyLabels(s.inputs) - group.duplicateCount
		group.duplicateCount += duplicateCount
		report += fmt.Sprintf(" %s wrote %d duplicates;", group.name, duplicateCount)
		if duplicateCount > 0 && (isGraceful || group.name == exactlyOnceGroup) {
			s.t.Errorf("%s: group %s wrote %d duplicates, expected 0", name, group.name, duplicateCount)
		}
	}
	s.t.Log(report, "duration", time.Since(start).Round(time.Second))
}

// checkRoutingCoverage fails unless every destination is in use, and some record has two.
func (s *faultScenario) checkRoutingCoverage() {
	group := s.groups[0]
	outputs := group.output.ReadAllRecords()
	countByTopic := map[string]int{}
	for _, output := range outputs {
		countByTopic[output.Topic]++
	}
	if len(countByTopic) != len(group.listDestinations()) || len(outputs)-group.duplicateCount <= len(s.inputs) {
		s.t.Fatalf("%d inputs have the outputs %v, expected three topics and more outputs than inputs", len(s.inputs), countByTopic)
	}
	s.t.Logf("%d inputs have the outputs %v", len(s.inputs), countByTopic)
}

func (s *faultScenario) waitForProbeStatus(path string, status int) {
	for _, group := range s.groups {
		s.WaitUntil(fmt.Sprint(group.name, path, " ", status), func() bool {
			return slices.ContainsFunc(group.members, func(member *process) bool { return member.getProbeStatus(path) == status })
		})
	}
}

func (s *faultScenario) restartNode(node string) {
	s.runScript("restart", node)
	s.waitForInSyncReplicas()
}

func (s *faultScenario) waitForInSyncReplicas() {
	s.WaitUntil("all replicas to be in sync", func() bool {
		topics, err := s.Admin.ListTopicsWithInternal(s.t.Context())
		isInSync := err == nil
		topics.EachPartition(func(partition kadm.PartitionDetail) { isInSync = isInSync && len(partition.ISR) == 3 })
		return isInSync
	})
}

// requireAllReplicas makes the topics unwritable while any node is down.
func (s *faultScenario) requireAllReplicas(topics ...string) {
	_, err := s.Admin.AlterTopicConfigs(s.t.Context(), []kadm.AlterConfig{{Name: "min.insync.replicas", Value: new("3")}}, topics...)
	testutil.RequireNoError(s.t, err)
}

func TestConsumer_RecoversFromFaults(t *testing.T) {
	scenario := &faultScenario{cluster: startCluster(t, 3, 25001, proxiedListeners), groups: []*consumerGroup{{name: atLeastOnceGroup}, {name: exactlyOnceGroup}}}
	for node := 1; node <= 3; node++ {
		scenario.proxies = append(scenario.proxies, startProxy(t, 25110+node, 25100+node))
	}
	for _, topic := range inputTopics {
		scenario.CreateTopic(topic, partitionCount)
	}
	for _, group := range scenario.groups {
		for i, topic := range group.listDestinations() {
			scenario.CreateTopic(topic, []int{4, 2, 1}[i])
		}
		group.output = scenario.StartTopicReader(group.listDestinations()...)
		group.output.ListExpectedTopics = group.listExpectedTopics
	}
	scenario.addMembers()

	scenario.checkRecovery("a member joins", true, scenario.addMembers, nil)
	scenario.checkRoutingCoverage()
	scenario.checkRecovery("a member leaves", true, func() { scenario.removeOldestMembers((*process).stopProcess) }, scenario.addMembers)
	scenario.checkRecovery("kill -9 of a member", false, func() { scenario.removeOldestMembers((*process).killProcess) }, scenario.addMembers)
	signalOldestMembers := func(signal syscall.Signal) {
		for _, group := range scenario.groups {
			group.members[0].sendSignal(signal)
		}
	}
	scenario.checkRecovery("SIGSTOP past the session timeout", false, func() { signalOldestMembers(syscall.SIGSTOP) }, func() {
		time.Sleep(15 * time.Second)
		signalOldestMembers(syscall.SIGCONT)
	})
	scenario.checkRecovery("closed connections", false, func() {
		closedCount := 0
		for range 5 {
			for _, proxy := range scenario.proxies {
				closedCount += proxy.closeConnections()
			}
			time.Sleep(300 * time.Millisecond)
		}
		if closedCount == 0 {
			t.Fatal("the proxies had no connections to close")
		}
	}, nil)

	var node string
	killNode := func(id int32) {
		node = fmt.Sprint(id)
		scenario.runScript("kill", node)
	}
	// Processing must resume while the node is still down.
	topics, err := scenario.Admin.ListTopics(t.Context(), "in")
	testutil.RequireNoError(t, err)
	scenario.checkRecovery("kill -9 of a leader", false, func() { killNode(topics["in"].Partitions[0].Leader) }, nil)
	scenario.restartNode(node)
	for _, group := range []string{atLeastOnceGroup, exactlyOnceGroup} {
		// The coordinator is looked up in each iteration, because the previous kill may have changed it.
		coordinator := scenario.Admin.FindGroupCoordinators(t.Context(), group)[group].NodeID
		scenario.checkRecovery("kill -9 of the coordinator of "+group, false, func() { killNode(coordinator) }, nil)
		scenario.restartNode(node)
	}

	scenario.checkRecovery("a two-minute outage", false, func() {
		scenario.runScript("stop")
		outageEnd := time.After(2 * time.Minute)
		scenario.waitForProbeStatus("/readyz", http.StatusServiceUnavailable)
		<-outageEnd
		scenario.runScript("start")
	}, func() { scenario.waitForProbeStatus("/readyz", http.StatusOK) })
	scenario.waitForInSyncReplicas()

	scenario.CreateTopic("stalled", 3)
	backlogTopics := scenario.writeBacklogs()
	scenario.requireAllReplicas(atLeastOnceGroup+".outage", exactlyOnceGroup+".outage", "stalled")
	scenario.checkRecovery("one unwritable destination", false, func() { killNode(1) }, func() {
		scenario.waitForProbeStatus("/healthz", http.StatusServiceUnavailable)
		scenario.checkMemoryIsBounded(backlogTopics)
		scenario.restartNode(node)
	})
	for range 2 {
		scenario.removeOldestMembers((*process).stopProcess)
	}
}

// writeBacklogs writes one million records each to a topic with 3 partitions and a topic with 200.
func (s *faultScenario) writeBacklogs() (topics []string) {
	for _, backlogPartitionCount := range []int{3, 200} {
		topic := fmt.Sprint("backlog", backlogPartitionCount)
		s.CreateTopic(topic, backlogPartitionCount)
		for firstID := 0; firstID < 1_000_000; firstID += 100_000 {
			s.ProduceRecords(kafkatest.GenerateTickets(topic, backlogPartitionCount, firstID, 100_000)...)
		}
		topics = append(topics, topic)
	}
	return topics
}

// checkMemoryIsBounded checks that memory remains bounded while the output topic is unwritable. Buffering an entire
// backlog would use over 400 MB.
func (s *faultScenario) checkMemoryIsBounded(backlogTopics []string) {
	var readers []*process
	for _, topic := range backlogTopics {
		reader := startProcess(s.t, "run", "--model", votesModelPath, "--brokers", proxiedBrokers, "--topic", topic, "--group", topic, "--out-topic", "stalled")
		readers = append(readers, reader)
	}
	var initialPeaksMB []int
	for _, reader := range readers {
		s.WaitUntil("a failing write", func() bool { return strings.Contains(reader.readLog(), "writing to stalled failed") })
		time.Sleep(2 * time.Second)
		initialPeaksMB = append(initialPeaksMB, reader.readPeakMemoryMB())
	}
	time.Sleep(10 * time.Second)
	for i, reader := range readers {
		finalPeakMB := reader.readPeakMemoryMB()
		s.t.Logf("%s with a stalled sink: %d MB, then %d MB", backlogTopics[i], initialPeaksMB[i], finalPeakMB)
		if finalPeakMB > 200 || finalPeakMB > initialPeaksMB[i]+15 {
			s.t.Errorf("peak memory grew from %d MB to %d MB, expected at most 200 MB and a growth of at most 15 MB", initialPeaksMB[i], finalPeakMB)
		}
		reader.killProcess()
	}
}
