package stages_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"strings"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/votes"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

// syslogDecoder decodes values of the form "HOST: MESSAGE".
type syslogDecoder struct{}

func (syslogDecoder) DecodeValue(_ context.Context, value []byte) (stages.Content, error) {
	host, message, hasSeparator := strings.Cut(string(value), ": ")
	if !hasSeparator {
		return stages.Content{}, stages.NewFault(stages.ReasonUndecodable, "expected HOST: MESSAGE")
	}
	record, err := json.Marshal(map[string]string{"id": host, "text": message})
	return stages.Content{JSON: string(record)}, err
}

// logfmtSerializer writes results as key=value pairs.
type logfmtSerializer struct{}

func (logfmtSerializer) AppendOutput(dst []byte, record *stages.Record) ([]byte, error) {
	return fmt.Appendf(dst, "host=%s status=%s label=%q", record.Result.ID, record.Result.Status, record.Result.Label), nil
}

// A custom Decoder and Serializer replace JSON at the two ends of a chain.
func ExampleBuildChain() {
	config := label.Config{Classes: []string{"billing", "outage"}}
	lfSet, err := label.CompileSet(config, []label.Spec{{Name: "down", Label: "outage", Keywords: []string{"down"}}})
	if err != nil {
		log.Fatal(err)
	}
	schema := infer.Schema{Classes: config.Classes, LFs: lfSet.ListLFs()}
	classifier := &votes.Majority{}
	if err := classifier.InitModel(schema); err != nil {
		log.Fatal(err)
	}
	chain := stages.BuildChain(stages.ChainConfig{
		Analyzer:   tokenize.NewAnalyzer(),
		FieldPaths: stages.FieldPaths{ID: "id", Text: []string{"text"}},
		Decoding:   stages.Decoding{Decoder: syslogDecoder{}},
		LFSet:      lfSet,
		Scorer:     &stages.Scorer{Schema: schema, Classifier: classifier},
		Serializer: logfmtSerializer{},
	})
	for _, value := range []string{"db1: the replica is down", "db2: backup complete", "truncated"} {
		record := &stages.Record{Value: []byte(value)}
		if err := stages.ProcessRecord(context.Background(), chain, record); err != nil {
			fmt.Println("fault:", err)
			continue
		}
		fmt.Println(string(record.Output))
	}
	// Output:
	// host=db1 status=labeled label="outage"
	// host=db2 status=no_votes label=""
	// fault: expected HOST: MESSAGE
}
