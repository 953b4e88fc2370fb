//go:build kafka

package integration_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

// The flow model embeds every record, so it is slow enough to interrupt. The votes model uses majority vote, and is fast.
var binaryPath, flowModelPath, votesModelPath, routingModelPath string

// routingTask is as slow as the flow model. It labels sentences, so a record has no class, one or both.
const routingTask = `input: {text: body, unit: sentence}
classes: [billing, outage]
lfs:
  - {name: money, label: billing, keywords: [refund, invoice, receipt, overcharged]}
  - {name: down, label: outage, keywords: [down, offline, unreachable]}
model: {classes: weanf-s}
`

func TestMain(m *testing.M) {
	directory, err := os.MkdirTemp("", "weakstream-integration")
	if err == nil {
		err = buildBinaryAndModels(directory)
	}
	exitCode := 1
	if err == nil {
		exitCode = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(directory)
	os.Exit(exitCode)
}

func buildBinaryAndModels(directory string) error {
	binaryPath = filepath.Join(directory, "weakstream")
	flowModelPath = filepath.Join(directory, "flow.model")
	votesModelPath = filepath.Join(directory, "votes.model")
	routingModelPath = filepath.Join(directory, "routing.model")
	script := `set -e; go build -o "$0/weakstream" ../cmd/weakstream; cd "$0"; ./weakstream init .
		fit() { (grep -v 'id: ticket' task.yaml; echo "model: {$2}") > $1.yaml; ./weakstream fit $1.yaml --input tickets.jsonl --out $1.model; }
		fit flow 'classes: weanf-s, spans: hmm'; fit votes 'classes: majority, spans: majority'
		echo "$1" > routing.yaml; ./weakstream fit routing.yaml --input tickets.jsonl --out routing.model`
	if output, err := exec.Command("sh", "-c", script, directory, routingTask).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

// A cluster is Apache Kafka on loopback. Node n listens on port basePort+n-1.
type cluster struct {
	*kafkatest.Cluster
	t         *testing.T
	directory string
}

func startCluster(t *testing.T, nodeCount, basePort int, config string) *cluster {
	c := &cluster{t: t, directory: t.TempDir()}
	t.Cleanup(func() { c.runScript("stop") })
	configPath := testutil.WriteFile(t, t.TempDir(), "config", config)
	brokers := c.runScript("start", "--nodes", fmt.Sprint(nodeCount), "--port", fmt.Sprint(basePort), "--config", configPath)
	c.Cluster = kafkatest.ConnectCluster(t, strings.Split(strings.TrimSpace(brokers), ","))
	c.Timeout = 3 * time.Minute
	return c
}

func (c *cluster) runScript(action string, args ...string) string {
	c.t.Helper()
	command := exec.Command("../scripts/kafka", append([]string{action, c.directory}, args...)...)
	command.Stderr = os.Stderr
	output, err := command.Output()
	testutil.RequireNoError(c.t, err)
	return string(output)
}

// A process is a running instance of weakstream.
type process struct {
	*exec.Cmd
	t       *testing.T
	logPath string
	exited  chan struct{}
}

func startProcess(t *testing.T, args ...string) *process {
	logFile, err := os.CreateTemp(t.TempDir(), "log")
	testutil.RequireNoError(t, err)
	defer logFile.Close()
	p := &process{Cmd: exec.Command(binaryPath, args...), t: t, logPath: logFile.Name(), exited: make(chan struct{})}
	p.Stderr = logFile
	testutil.RequireNoError(t, p.Start())
	go func() {
		_ = p.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.killProcess()
		if t.Failed() {
			t.Logf("%s\n%s", strings.Join(args, " "), p.readLog())
		}
	})
	return p
}

func (p *process) readLog() string {
	log, _ := os.ReadFile(p.logPath)
	return string(log)
}

func (p *process) sendSignal(signal syscall.Signal) {
	testutil.RequireNoError(p.t, p.Process.Signal(signal))
}

func (p *process) killProcess() {
	_ = p.Process.Kill()
	<-p.exited
}

func (p *process) requireExitCode(expected int) {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(time.Minute):
		p.t.Fatal("the process did not exit within one minute")
	}
	if actual := p.ProcessState.ExitCode(); actual != expected {
		p.t.Fatalf("exit code %d, expected %d", actual, expected)
	}
}

func (p *process) stopProcess() {
	p.t.Helper()
	p.sendSignal(syscall.SIGTERM)
	p.requireExitCode(0)
}

// getProbeStatus returns the HTTP status for path, or 0 if the process is not listening yet.
func (p *process) getProbeStatus(path string) int {
	address := regexp.MustCompile(`"listen":"([^"]+)"`).FindStringSubmatch(p.readLog())
	if address == nil {
		return 0
	}
	response, err := http.Get("http://" + address[1] + path)
	testutil.RequireNoError(p.t, err)
	testutil.RequireNoError(p.t, response.Body.Close())
	return response.StatusCode
}

func (p *process) readPeakMemoryMB() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	testutil.RequireNoError(p.t, err)
	peakKB, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	testutil.RequireNoError(p.t, err)
	return peakKB >> 10
}

// A proxy forwards TCP connections to one broker, so that a test can close them.
type proxy struct{ connections sync.Map }

func startProxy(t *testing.T, listenPort, brokerPort int) *proxy {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", listenPort))
	testutil.RequireNoError(t, err)
	p := &proxy{}
	t.Cleanup(func() { _ = listener.Close(); p.closeConnections() })
	forwardBytes := func(destination, source net.Conn) {
		p.connections.Store(destination, nil)
		_, _ = io.Copy(destination, source)
		_ = destination.Close()
		_ = source.Close()
		p.connections.Delete(destination)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if broker, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", brokerPort)); err != nil {
				_ = client.Close()
			} else {
				go forwardBytes(broker, client)
				go forwardBytes(client, broker)
			}
		}
	}()
	return p
}

func (p *proxy) closeConnections() (closedCount int) {
	for conn := range p.connections.Range {
		_ = conn.(net.Conn).Close()
		closedCount++
	}
	return closedCount
}
