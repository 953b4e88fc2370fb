package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/weakstream/weakstream/internal/service"
	"github.com/weakstream/weakstream/internal/service/server"
)

type serveOptions struct {
	modelPath, listenAddress                      string
	shadow                                        shadowFlags
	pipeline                                      pipelineFlags
	maxBodyBytes, maxRecordCount, maxRequestCount positiveInteger
	timeout                                       time.Duration
}

func (a *app) newServeCommand() *cobra.Command {
	options := serveOptions{maxBodyBytes: 4 << 20, maxRecordCount: 1000, maxRequestCount: 64}
	command := &cobra.Command{
		Use:   "serve --model MODEL [--listen ADDR]",
		Short: "Label records over HTTP",
		Long: `Serve handles POST /v1/label, which accepts one JSON record or an array of them. It also has /v1/model,
/openapi.json, /metrics, /healthz and /readyz. It has no authentication. SIGHUP reloads the model files.`,
		Example: `  weakstream serve --model support.model
  curl localhost:8080/v1/label -d '{"body": "I was charged twice"}'`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.runServe(command.Context(), &options) },
	}
	flags := command.Flags()
	addModelFlag(command, &options.modelPath)
	options.shadow.addFlags(flags)
	options.pipeline.addFlags(a, flags, "")
	flags.StringVar(&options.listenAddress, "listen", "127.0.0.1:8080", "`address` to listen on")
	flags.Var(&options.maxBodyBytes, "max-body-bytes", "maximum size of a request body; a larger one returns status 413")
	flags.Var(&options.maxRecordCount, "max-records", "maximum length of an array; a longer one returns status 413")
	flags.Var(&options.maxRequestCount, "max-requests", "maximum number of concurrent requests; another returns status 429")
	flags.DurationVar(&options.timeout, "timeout", 30*time.Second, "time allowed for reading a request, and again for labeling it")
	return command
}

func (a *app) runServe(ctx context.Context, options *serveOptions) error {
	if options.timeout <= 0 {
		return newUsageError("--timeout is %v, expected a positive duration such as 30s", options.timeout)
	}
	modelSource, stopSignals := a.enterDaemonMode(options.modelPath)
	defer stopSignals()
	runner := options.pipeline.newRunner(a)
	return service.RunServer(ctx, service.ServerConfig{
		Model: modelSource, Shadow: options.shadow.newConfig(a),
		ListenAddress: options.listenAddress, MaxRecordBytes: int(options.pipeline.maxRecordBytes), Runner: runner,
		Limits: server.Limits{
			MaxBodyBytes: int(options.maxBodyBytes), MaxRecordCount: int(options.maxRecordCount), MaxRequestCount: int(options.maxRequestCount),
			WorkerCount: runner.Limits.WorkerCount, Timeout: options.timeout,
		},
	})
}
