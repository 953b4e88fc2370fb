package service

import (
	"cmp"
	"context"
	"io"

	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/export"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/stages"
)

// A FileOutput is where the results and the rejected records of a finite input are written.
type FileOutput struct {
	Format export.Format
	// Serializer, if set, replaces the result serializer of a format that IsSerialized.
	Serializer stages.Serializer
	// Rejects may be nil.
	Results, Rejects io.Writer
}

// LabelInput writes the model's result for each record of input, in order, and closes the input.
func LabelInput(ctx context.Context, labelModel *model.Model, input *stages.Input, output FileOutput) (stages.Counts, error) {
	defer input.Close()
	resultSink, err := output.Format.NewSink(output.Results, labelModel.GetOutputSchema())
	if err != nil {
		return stages.Counts{}, err
	}
	config := labelModel.GetChainConfig()
	if output.Format.IsSerialized {
		config = labelModel.GetOutputChainConfig()
		config.Serializer = cmp.Or(output.Serializer, config.Serializer)
	}
	input.OutputFields = labelModel.Task.Output.Fields
	counts, err := input.ProcessRecords(ctx, config, stages.TeeSink{files.RejectSink{Output: output.Rejects}, resultSink})
	if err != nil {
		return counts, err
	}
	return counts, resultSink.Close(ctx)
}
