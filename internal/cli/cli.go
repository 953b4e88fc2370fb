// Package cli is the weakstream command. It defines the flags, maps errors to exit codes and renders
// reports, with one file for each subcommand. It is the only package that names a flag.
//
// Results are written to standard output, and logs and errors to standard error.
package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/weakstream/weakstream/internal/base/progress"
	"github.com/weakstream/weakstream/internal/base/terminal"
	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/service"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/pipeline"
	"github.com/weakstream/weakstream/stages"
)

// The exit codes.
const (
	exitOK       = 0
	exitFailure  = 1
	exitUsage    = 2
	exitRejected = 3
	// exitBrokenPipe is the status that a shell reports for a process terminated by SIGPIPE.
	exitBrokenPipe = 141
)

// An app contains the state of one invocation.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	log            zerolog.Logger
	progress       *progress.Display // nil unless standard error is a terminal
	resources      model.Resources
	llm            llmFlags

	configPath, logLevel, logFormat string
	isJSONReport, ownsProcess       bool
	// hasValidUsage is set once the command line has been validated.
	hasValidUsage bool
	// isDaemon is set by the commands that write only log lines to standard error.
	isDaemon bool
	// rejectedCount is the number of faulty records in a finite input.
	rejectedCount int64
}

// RunCommand runs the command in args and returns its exit code. It shuts down gracefully when ctx is done.
func RunCommand(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return (&app{stdin: stdin, stdout: stdout, stderr: stderr}).executeCommand(ctx, args)
}

// RunProcess runs the command with the process's arguments and streams, and applies --workers to GOMAXPROCS.
func RunProcess(ctx context.Context) int {
	return (&app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, ownsProcess: true}).executeCommand(ctx, os.Args[1:])
}

func (a *app) executeCommand(ctx context.Context, args []string) int {
	a.log = zerolog.Nop()
	root := a.newRootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	err = errors.Join(err, a.resources.Close())

	_, isUsageError := errors.AsType[usageError](err)
	_, isTaskError := errors.AsType[*task.Error](err)
	_, isPathConflict := errors.AsType[files.PathConflictError](err)
	isUsageError = isUsageError || isPathConflict || errors.Is(err, service.ErrCheckpointMismatch) || errors.Is(err, kafka.ErrInvertedRange) ||
		errors.Is(err, kafka.ErrInvalidTopics)
	switch {
	case err == nil && a.rejectedCount > 0:
		return exitRejected
	case err == nil:
		return exitOK
	case isBrokenPipe(err):
		return exitBrokenPipe
	case isUsageError || !a.hasValidUsage:
		fmt.Fprintf(a.stderr, "weakstream: %s\nRun `%s --help` for usage.\n", formatError(err, args), command.CommandPath())
		return exitUsage
	case ctx.Err() != nil && errors.Is(err, context.Canceled), err.Error() == pipeline.ErrStopped.Error():
		err = errors.New("interrupted")
	}
	if a.isDaemon {
		a.log.Error().Msg(formatError(err, args))
	} else {
		fmt.Fprintln(a.stderr, "weakstream:", formatError(err, args))
	}
	if isTaskError {
		return exitUsage
	}
	return exitFailure
}

// isBrokenPipe reports whether the reader of an output, such as head, has exited. A socket's error is not a PathError.
func isBrokenPipe(err error) bool {
	pathErr, ok := errors.AsType[*fs.PathError](err)
	return ok && errors.Is(pathErr, syscall.EPIPE)
}

// credentialsPattern matches USER:PASSWORD@ in an argument.
var credentialsPattern = regexp.MustCompile(`[^\s"=:/]+:\S*@`)

// formatError redacts credentials, because an error may quote a misplaced broker address as a command or a path.
func formatError(err error, args []string) string {
	message := flagHints.FormatError(err)
	if slices.ContainsFunc(args, credentialsPattern.MatchString) {
		message = credentialsPattern.ReplaceAllString(message, "***@")
	}
	return terminal.EscapeControlCharacters(message)
}

type usageError struct{ error }

func newUsageError(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func (a *app) newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "weakstream",
		Short: "Convert text streams to weak labels",
		Long: `weakstream converts text streams to weak labels. Write labeling functions in a task file, fit a
label model without gold labels, and apply the frozen model to a file or a Kafka topic.

Every flag can also be set as WEAKSTREAM_<FLAG> or in the --config file.`,
		Example: `  weakstream demo
  weakstream init my-task`,
		Version:      getVersion(),
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: a.initializeCommand,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	flags := root.PersistentFlags()
	flags.StringVar(&a.configPath, "config", "", "YAML `file` of flag values")
	flags.StringVar(&a.logLevel, "log-level", "info", "minimum `level` to log: debug, info, warn or error")
	flags.StringVar(&a.logFormat, "log-format", "auto", "`format` of logs: console, json, or auto for console on a terminal")
	root.AddCommand(a.newDemoCommand(), a.newInitCommand(), a.newCheckCommand(), a.newSetupCommand(), a.newFitCommand(),
		a.newLabelCommand(), a.newEvalCommand(), a.newInspectCommand(), a.newRunCommand(), a.newReplayCommand(), a.newServeCommand())
	root.AddCommand(a.newAnalyzeCommand(), a.newExplainCommand(), a.newSuggestCommand(), a.newDiffCommand(), a.newStudioCommand())
	trackSingleValues(root)
	addCompletionCommand(root)
	return root
}

// Version is set by release builds. Other builds report the module version from the build info.
var Version string

func getVersion() string {
	if info, ok := debug.ReadBuildInfo(); Version == "" && ok {
		return info.Main.Version
	}
	return Version
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func (a *app) initializeCommand(command *cobra.Command, _ []string) error {
	if command.Name() == cobra.ShellCompRequestCmd {
		registerFlagCompletions(command.Root())
	}
	if err := applyFlagDefaults(command, &a.configPath); err != nil {
		return err
	}
	if err := errors.Join(command.ValidateRequiredFlags(), rejectConflictingValues(command.Flags()), validateChoice("log-format", a.logFormat, "auto", "console", "json"),
		validateChoice("log-level", a.logLevel, "debug", "info", "warn", "error"),
		validateChoice("encoder-backend", a.resources.EncoderBackend, model.ListEncoderBackends()...)); err != nil {
		return err
	}
	if a.ownsProcess {
		a.configureScheduler(command)
	}
	output, isInteractive := zerolog.SyncWriter(a.stderr), isTerminal(a.stderr)
	if isInteractive {
		a.progress = progress.NewDisplay(a.stderr)
		a.resources.Downloader.Progress, output = a.progress, a.progress
	}
	if a.logFormat == "console" || a.logFormat == "auto" && isInteractive {
		output = zerolog.ConsoleWriter{Out: output, TimeFormat: time.TimeOnly, NoColor: !isInteractive || os.Getenv("NO_COLOR") != ""}
	}
	level, err := zerolog.ParseLevel(a.logLevel)
	a.log = zerolog.New(output).Level(level).With().Timestamp().Logger()
	if err := a.configureLLM(); err != nil {
		return err
	}
	a.hasValidUsage = true
	return err
}

func (a *app) addJSONFlag(command *cobra.Command) {
	command.Flags().BoolVar(&a.isJSONReport, "json", false, "print the report as JSON")
}

// writeReport writes value as JSON if --json is set, and otherwise calls render.
func (a *app) writeReport(output io.Writer, value any, render func(*reportWriter)) error {
	if a.isJSONReport {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(value); err != nil {
			return err
		}
		_, err := output.Write(stages.EscapeControlCharacters(text.Bytes()))
		return err
	}
	w := newReportWriter(output)
	render(w)
	return w.flushOutput()
}

func (a *app) logWarning(message string) { a.log.Warn().Msg(terminal.EscapeControlCharacters(message)) }
