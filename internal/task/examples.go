package task

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

// RunExamples applies each LF to its examples. It returns the number of examples, and one error per failed example.
func (c *Compiled) RunExamples(ctx context.Context) (exampleCount int, failures []error) {
	config := c.GetChainConfig()
	config.Where = nil // an example has only the fields that its LF reads
	chain := stages.BuildChain(config)
	for i, spec := range c.LFs {
		if spec.Examples == nil {
			continue
		}
		for _, group := range []struct {
			key      string
			examples []any
		}{{"match", spec.Examples.Match}, {"skip", spec.Examples.Skip}} {
			exampleCount += len(group.examples)
			for j, example := range group.examples {
				if err := c.checkExample(ctx, chain, spec.Name, example, group.key == "match"); err != nil {
					failures = append(failures, c.locateError([]string{"lfs", strconv.Itoa(i), "examples", group.key, strconv.Itoa(j)}, err))
				}
			}
		}
	}
	return exampleCount, failures
}

func (c *Compiled) checkExample(ctx context.Context, chain []stages.Stage, lfName string, example any, isMatchExpected bool) error {
	record, err := newExampleRecord(example)
	if err != nil {
		return err
	}
	if err := stages.ApplyChain(ctx, chain, record); err != nil {
		return err
	}
	lfIndex := slices.IndexFunc(c.LFSet.ListAllLFs(), func(lf label.LF) bool { return lf.Name == lfName })
	switch {
	case record.Fault != nil:
		return fmt.Errorf("LF %q cannot process this example: %w", lfName, record.Fault)
	case record.HasVote(lfIndex) == isMatchExpected:
		return nil
	case isMatchExpected:
		return fmt.Errorf("LF %q does not match %q; fix the LF or the example", lfName, record.GetDocumentExample().Text)
	}
	return fmt.Errorf("LF %q matches its skip example %q; fix the LF or the example", lfName, record.GetDocumentExample().Text)
}

// newExampleRecord converts an LF example to a record: a mapping becomes a JSON record, and any other value a plain text.
func newExampleRecord(example any) (*stages.Record, error) {
	if _, isMapping := example.(map[string]any); !isMapping {
		return &stages.Record{Value: fmt.Append(nil, example), IsPlainText: true}, nil
	}
	value, err := json.Marshal(example)
	return &stages.Record{Value: value}, err
}
