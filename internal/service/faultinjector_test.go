package service

import (
	"encoding/binary"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type faultKind string

const (
	noFault faultKind = "none"
	// errorCode returns an error code without applying the request, and errorCodeAfterApply after applying it.
	errorCode           faultKind = "error code"
	errorCodeAfterApply faultKind = "error code after apply"
	throttle            faultKind = "throttle"
	disconnect          faultKind = "disconnect"
	lostResponse        faultKind = "lost response"
	// lateRequest disconnects the client, and applies the request after the client's retry.
	lateRequest faultKind = "late request"
	// responseTimeout applies the request, and withholds the response until the client disconnects.
	responseTimeout   faultKind = "timeout"
	leaderChange      faultKind = "leader change"
	coordinatorChange faultKind = "coordinator change"
)

var (
	partitionErrors   = []*kerr.Error{kerr.NotLeaderForPartition, kerr.LeaderNotAvailable, kerr.UnknownTopicOrPartition, kerr.KafkaStorageError, kerr.RequestTimedOut}
	coordinatorErrors = []*kerr.Error{kerr.NotCoordinator, kerr.CoordinatorNotAvailable, kerr.CoordinatorLoadInProgress}
	groupErrors       = append(slices.Clone(coordinatorErrors), kerr.RebalanceInProgress)
	transactionErrors = append(slices.Clone(coordinatorErrors), kerr.ConcurrentTransactions, kerr.ProducerFenced, kerr.InvalidTxnState, kerr.InvalidProducerIDMapping)

	// errorsByRequest has the codes of a temporary failure. Other request types get UnknownServerError.
	errorsByRequest = map[kmsg.Key][]*kerr.Error{
		kmsg.Produce: append(slices.Clone(partitionErrors), kerr.NotEnoughReplicas, kerr.CorruptMessage),
		kmsg.Fetch:   partitionErrors, kmsg.ListOffsets: partitionErrors, kmsg.OffsetForLeaderEpoch: partitionErrors,
		kmsg.Metadata: {kerr.LeaderNotAvailable}, kmsg.FindCoordinator: {kerr.CoordinatorNotAvailable},
		kmsg.JoinGroup: groupErrors, kmsg.SyncGroup: groupErrors, kmsg.Heartbeat: groupErrors, kmsg.LeaveGroup: coordinatorErrors,
		kmsg.OffsetCommit: groupErrors, kmsg.OffsetFetch: coordinatorErrors, kmsg.InitProducerID: coordinatorErrors,
		kmsg.AddPartitionsToTxn: transactionErrors, kmsg.AddOffsetsToTxn: transactionErrors, kmsg.EndTxn: transactionErrors,
		kmsg.TxnOffsetCommit: append(slices.Clone(coordinatorErrors), kerr.InvalidProducerEpoch),
	}
)

// A faultInjector relays the connections of an embedded cluster, and injects faults into the requests of weakstream.
type faultInjector struct {
	broker *kfake.Cluster
	// observeResponse is called after the broker has applied a request of weakstream.
	observeResponse func(kmsg.Key)

	mutex sync.Mutex
	// random has a generator per request type, so that a seed selects the same faults regardless of the interleaving of types.
	random      map[kmsg.Key]*rand.Rand
	seed        uint64
	faultKinds  []faultKind // nil disables faults
	faultCounts map[string]int
}

func (f *faultInjector) setFaultKinds(kinds []faultKind) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.faultKinds = kinds
}

func (f *faultInjector) getFaultCounts() map[string]int {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return maps.Clone(f.faultCounts)
}

// selectFault returns the fault for one request, with its error code and delay.
func (f *faultInjector) selectFault(key kmsg.Key) (faultKind, *kerr.Error, time.Duration) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.faultKinds == nil {
		return noFault, nil, 0
	}
	if f.random[key] == nil {
		f.random[key] = rand.New(rand.NewPCG(f.seed, uint64(key)))
	}
	random := f.random[key]
	// Each step of a transaction or a rejoin must succeed in one attempt, so a higher rate would prevent progress.
	probability := 0.04
	if key == kmsg.Produce || key == kmsg.OffsetCommit || key == kmsg.EndTxn {
		probability = 0.2
	}
	kind := f.faultKinds[random.IntN(len(f.faultKinds))]
	// A broker applies a late commit of the same generation, so no client can prevent the duplicates that follow.
	if random.Float64() > probability || kind == lateRequest && key == kmsg.OffsetCommit {
		return noFault, nil, 0
	}
	if kind == errorCode && key == kmsg.Metadata {
		kind = errorCodeAfterApply // a kfake.Fault would omit the topics, as if they had been deleted
	}
	f.faultCounts[key.Name()]++
	f.faultCounts[string(kind)]++
	brokerErr := kerr.UnknownServerError
	if choices := errorsByRequest[key]; choices != nil {
		brokerErr = choices[random.IntN(len(choices))]
	}
	return kind, brokerErr, time.Duration(1+random.IntN(150)) * time.Millisecond
}

// openListener is the cluster's kfake.ListenFn.
func (f *faultInjector) openListener(network, address string) (net.Listener, error) {
	listener, err := net.Listen(network, address)
	return relayListener{listener, f}, err
}

type relayListener struct {
	net.Listener
	injector *faultInjector
}

func (l relayListener) Accept() (net.Conn, error) {
	client, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	brokerEnd, relayEnd := net.Pipe()
	go func() {
		defer client.Close()
		defer relayEnd.Close()
		for l.injector.relayRequest(client, relayEnd) {
		}
	}()
	return brokerEnd, nil
}

// readFrame returns a request or response with its size prefix, or nil if the connection is closed.
func readFrame(connection net.Conn) []byte {
	frame := make([]byte, 4)
	if _, err := io.ReadFull(connection, frame); err != nil {
		return nil
	}
	frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame))...)
	if _, err := io.ReadFull(connection, frame[4:]); err != nil {
		return nil
	}
	return frame
}

// relayRequest relays one request and its response, and reports whether the connection remains open.
func (f *faultInjector) relayRequest(client, broker net.Conn) bool {
	request := readFrame(client)
	if request == nil {
		return false
	}
	// The header has the size, the API key, the version, the correlation ID and the length-prefixed client ID.
	key, version := kmsg.Key(binary.BigEndian.Uint16(request[4:])), int16(binary.BigEndian.Uint16(request[6:]))
	const clientID = "\x00\x0aweakstream"
	isUnderTest := len(request) >= 12+len(clientID) && string(request[12:12+len(clientID)]) == clientID
	kind, brokerErr, delay := noFault, (*kerr.Error)(nil), time.Duration(0)
	if isUnderTest {
		kind, brokerErr, delay = f.selectFault(key)
	}
	switch kind {
	case disconnect:
		return false
	case lateRequest:
		_ = client.Close()
		time.Sleep(delay)
	case errorCode:
		defer f.broker.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: brokerErr, When: isNotInputProduce}).Remove()
	case leaderChange:
		f.broker.ShufflePartitionLeaders()
	case coordinatorChange:
		f.broker.RehashCoordinators()
	}
	if _, err := broker.Write(request); err != nil {
		return false
	}
	response := readFrame(broker)
	if response == nil {
		return false
	}
	if isUnderTest {
		f.observeResponse(key)
	}
	switch kind {
	case lostResponse, lateRequest:
		return false
	case responseTimeout:
		_, _ = io.Copy(io.Discard, client)
		return false
	case errorCodeAfterApply:
		if brokerErr == kerr.ConcurrentTransactions { // the only code that guarantees that the request was not applied
			brokerErr = kerr.RequestTimedOut
		}
		response = rewriteResponse(response, key, version, "ErrorCode", int64(brokerErr.Code))
	case throttle:
		response = rewriteResponse(response, key, version, "ThrottleMillis", delay.Milliseconds())
		defer time.Sleep(delay) // a broker reads nothing from a throttled connection
	}
	_, err := client.Write(response)
	return err == nil
}

// isNotInputProduce tests for the output topics, since the requests of franz-go have topic IDs instead of names.
func isNotInputProduce(request kmsg.Request) bool {
	produce, isProduce := request.(*kmsg.ProduceRequest)
	return !isProduce || slices.Contains(faultOutputTopics, produce.Topics[0].Topic)
}

// rewriteResponse sets every field of a response that is named fieldName.
func rewriteResponse(frame []byte, key kmsg.Key, version int16, fieldName string, value int64) []byte {
	response := key.Response()
	response.SetVersion(version)
	headerLength := 8
	if response.IsFlexible() && key != kmsg.ApiVersions {
		headerLength++ // an empty list of tagged fields
	}
	if err := response.ReadFrom(frame[headerLength:]); err != nil {
		return frame // the response to an unsupported version of ApiVersions has version 0
	}
	setFields(reflect.ValueOf(response).Elem(), fieldName, value)
	frame = response.AppendTo(slices.Clone(frame[:headerLength]))
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}

func setFields(target reflect.Value, fieldName string, value int64) {
	switch {
	case target.Kind() == reflect.Struct:
		for field, fieldValue := range target.Fields() {
			if field.Name == fieldName {
				fieldValue.SetInt(value)
			} else if field.IsExported() {
				setFields(fieldValue, fieldName, value)
			}
		}
	case target.Kind() == reflect.Slice && target.Type().Elem().Kind() == reflect.Struct:
		for i := range target.Len() {
			setFields(target.Index(i), fieldName, value)
		}
	}
}
