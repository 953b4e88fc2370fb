package cli

import (
	"context"
	"strings"

	"github.com/spf13/pflag"

	"github.com/weakstream/weakstream/internal/base/progress"
	"github.com/weakstream/weakstream/internal/codec"
	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/service"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/stages"
)

// inputFlags select a finite input: files, or a range of a topic.
type inputFlags struct {
	pipelineFlags
	paths []string
	kafka kafkaFlags
	rangeFlags
}

func (in *inputFlags) addFlags(a *app, flags *pflag.FlagSet) {
	flags.StringArrayVarP(&in.paths, "input", "i", nil, "`file` of records, or - for standard input; more paths may follow")
	in.pipelineFlags.addFlags(a, flags, "`format` of the input, overriding the extension: "+strings.Join(files.ListFormats(), ", ")+"; for a topic "+strings.Join(codec.ListNames(), ", "))
	in.kafka.addFlags(flags)
	in.rangeFlags.addFlags(flags)
}

func (in *inputFlags) isTopicInput() bool { return len(in.kafka.topics) > 0 && len(in.paths) == 0 }

// validateFlags appends the positional extraPaths to --input, and defaults to standard input.
func (in *inputFlags) validateFlags(a *app, extraPaths []string) error {
	in.paths = append(in.paths, extraPaths...)
	if in.isTopicInput() {
		if err := in.rangeFlags.validateFlags(in.kafka.topics); err != nil {
			return err
		}
		return in.kafka.validateFlags(in.format, kafka.Topics{})
	}
	if len(in.paths) == 0 && (isTerminal(a.stdin) || in.kafka.connection.Brokers != nil) {
		return newUsageError("no input is selected; pass --input FILE, or --brokers and --topic, or pipe records to standard input")
	}
	if len(in.paths) == 0 {
		in.paths = []string{files.StandardStream}
	}
	if err := files.CheckFormat(in.format); err != nil {
		return usageError{err}
	}
	return nil
}

// openInput opens the input, with a progress bar that has this title if display is not nil.
func (in *inputFlags) openInput(ctx context.Context, a *app, t *task.Compiled, display *progress.Display, title string) (*stages.Input, error) {
	config := in.newTopicConfig(a, in.kafka)
	config.Paths, config.From, config.To, config.Progress, config.ProgressTitle = in.paths, in.from, in.to, display, title
	return service.OpenInput(ctx, t, config)
}
