package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/weakstream/weakstream/internal/authoring/studio"
	"github.com/weakstream/weakstream/internal/service/server"
)

type studioOptions struct {
	sampleFlags
	listenAddress, modelPath, goldPath string
}

func (a *app) newStudioCommand() *cobra.Command {
	const defaultMaxRowCount = 20_000
	var options studioOptions
	command := &cobra.Command{
		Use:   "studio TASK --input FILE",
		Short: "Write labeling functions in the browser",
		Long: `Studio serves one page on the loopback interface, where you edit the task and immediately view what its labeling functions
match. There you can browse and explain records, accept suggestions, mark gold labels, and fit a model.`,
		Example: "  weakstream studio task.yaml --input tickets.jsonl",
		Args:    requireTaskArgument(true),
		RunE: func(command *cobra.Command, args []string) error {
			return a.runStudio(command.Context(), &options, args[0], args[1:])
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.listenAddress, "listen", "127.0.0.1:8765", "loopback `address` to serve the page on")
	flags.StringVarP(&options.modelPath, "out", "o", "", "model `file` that Fit writes (default: studio.model beside the task)")
	flags.StringVar(&options.goldPath, "gold", "", "JSON Lines `file` that stores the gold labels you mark (default: gold.jsonl beside the task)")
	options.addFlagsWithoutGold(a, flags, defaultMaxRowCount)
	return command
}

func (a *app) runStudio(ctx context.Context, options *studioOptions, taskPath string, extraPaths []string) error {
	if host, _, err := net.SplitHostPort(options.listenAddress); err != nil || !studio.IsLoopback(host) {
		return newUsageError("--listen: the studio writes your files and does not use TLS, so it requires a loopback address such as 127.0.0.1:8765, not %q; for remote access use `ssh -L`", options.listenAddress)
	}
	t, outputs, err := a.prepareTaskCommand(&options.sampleFlags, taskPath, extraPaths)
	if err != nil {
		return err
	}
	directory := filepath.Dir(t.ListPaths()[0])
	paths := studio.Paths{
		Task:  t.ListPaths()[0],
		Gold:  cmp.Or(options.goldPath, filepath.Join(directory, "gold.jsonl")),
		Model: cmp.Or(options.modelPath, filepath.Join(directory, "studio.model")),
	}
	if err := cmp.Or(reserveOutput(outputs, "gold", paths.Gold), reserveOutput(outputs, "out", paths.Model)); err != nil {
		return err
	}
	listener, err := server.OpenListener(ctx, options.listenAddress)
	if err != nil {
		return err
	}
	defer listener.Close()
	sample, err := a.loadCorpus(ctx, t, &options.sampleFlags)
	if err != nil {
		return err
	}
	studioServer, err := studio.NewStudio(ctx, &a.resources, sample, paths)
	if err != nil {
		return err
	}
	studioServer.Hints = flagHints
	a.rejectedCount = 0 // faults were logged, and a graceful shutdown exits 0
	handler, basePath := studio.RequireSecretPath(studioServer.NewHandler(ctx))
	if _, err := fmt.Fprintf(a.stdout, "The studio is at http://%s%s until you press Ctrl+C.\n", listener.Addr(), basePath); err != nil {
		return err
	}
	const fitTimeout = 20 * time.Minute
	return server.ServeRequests(ctx, listener, handler, fitTimeout, a.log)
}
