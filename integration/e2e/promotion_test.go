package e2e

import (
	"bytes"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

// startProcess runs a shell command until the test ends, and then requires exit code 0 after SIGTERM. It returns the process id.
func startProcess(t *testing.T, commandLine string) int {
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), "bash", "-c", "exec "+commandLine)
	command.Stderr, command.Cancel = &stderr, func() error { return command.Process.Signal(syscall.SIGTERM) }
	testutil.RequireNoError(t, command.Start())
	t.Cleanup(func() {
		_ = command.Wait() // returns the context's error after a clean exit
		if !command.ProcessState.Success() {
			t.Errorf("%s: %v, expected exit code 0\n%s", commandLine, command.ProcessState, &stderr)
		}
	})
	return command.Process.Pid
}

// getMetrics returns "" while the listener is closed.
func getMetrics(address string) string {
	response, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// The five sh blocks of the section are executed in order.
func TestOperations_PromotesAndRollsBackModel(t *testing.T) {
	_, section, _ := strings.Cut(testutil.ReadFile(t, "../../docs/operations.md"), "\n## From drift to a new model\n")
	section, _, _ = strings.Cut(section, "\n## ")
	brokers, address, driftTime := startBroker(t, "tickets", "labels", "tickets-dead"), findFreeAddress(t), time.Now().Add(-time.Hour)
	section = strings.NewReplacer("kafka:9092", brokers[0], ":9464", address, "2027-01-04T00:00:00Z", driftTime.Format(time.RFC3339)).Replace(section)
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1)
	if len(blocks) != 5 {
		t.Fatalf("the section has %d sh blocks, expected 5", len(blocks))
	}
	refit, gates, shadow, promotion, rollback := blocks[0][1], blocks[1][1], blocks[2][1], blocks[3][1], blocks[4][1]

	// The deployed model was fitted on billing tickets, and has no LF for "offline", which is in a tenth of the recent tickets.
	t.Chdir(t.TempDir())
	const deployedTask = modeltest.ClassTask + "model: {classes: majority}"
	const refund, down, offline = `{"text":"refund","label":"billing"}` + "\n", `{"text":"down","label":"outage"}` + "\n", `{"text":"offline","label":"outage"}` + "\n"
	recentLines := strings.Repeat(refund+offline+strings.Repeat(down, 8), 110)
	writeFile(t, "test.jsonl", refund+down+offline)
	runCommand(t, "fit", writeFile(t, "task.yaml", deployedTask), "--input", writeFile(t, "old.jsonl", strings.Repeat(refund, 99)+down), "--out", "support.model")
	writeFile(t, "task.yaml", strings.Replace(deployedTask, `\bdown\b`, `\b(down|offline)\b`, 1))
	cluster := kafkatest.ConnectCluster(t, brokers)
	cluster.ProduceRecords(&kgo.Record{Topic: "tickets", Value: []byte(refund), Timestamp: driftTime.Add(-time.Hour)})
	produceLines(cluster, "tickets", recentLines)
	waitForMetric := func(pattern string) (groups []string) {
		cluster.WaitUntil("the metric "+pattern, func() bool {
			groups = regexp.MustCompile("(?m)^weakstream_" + pattern + "$").FindStringSubmatch(getMetrics(address))
			return groups != nil
		})
		return groups
	}

	runShell(t, refit)
	testutil.AssertContains(t, runShell(t, gates), "accuracy 100.0", "110 changed of 1,100 records")
	t.Setenv("PID", strconv.Itoa(startProcess(t, shadow)))
	deployedID, candidateID := waitForMetric(`model_info{model="(.*)"} 1`)[1], waitForMetric(`shadow_model_info{model="(.*)"} 1`)[1]
	waitForMetric(`drift{of="labels"} 0\.[3-9]\d*`) // above the threshold of the alert
	waitForMetric(`shadow_records_total{outcome="agreed"} [1-9]\d*`)

	labels := cluster.StartTopicReader("labels")
	labelCount := 1101
	assertOfflineResult := func(modelID, expectedLabel string) {
		t.Helper()
		labels.WaitForDistinctIDs(labelCount)
		waitForMetric(`model_info{model="` + modelID + `"} 1`)
		produceLines(cluster, "tickets", offline)
		labelCount++
		labels.WaitForDistinctIDs(labelCount)
		records := labels.ReadAllRecords()
		testutil.AssertEqual(t, "output count", len(records), labelCount)
		testutil.AssertContains(t, string(records[labelCount-1].Value), `"label":`+expectedLabel, `"model":"`+modelID+`"`)
	}
	assertOfflineResult(deployedID, "null")
	runShell(t, promotion)
	assertOfflineResult(candidateID, `"outage"`)
	runShell(t, rollback)
	assertOfflineResult(deployedID, "null")
}
