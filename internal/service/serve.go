package service

import (
	"context"
	"sync"

	"github.com/weakstream/weakstream/internal/service/monitor"
	"github.com/weakstream/weakstream/internal/service/server"
	"github.com/weakstream/weakstream/stages"
)

// A ServerConfig describes the HTTP labeling service.
type ServerConfig struct {
	Model          ModelSource
	Shadow         ShadowConfig
	ListenAddress  string
	Limits         server.Limits
	MaxRecordBytes int
	// Runner supplies the logger and the hints.
	Runner stages.Runner
}

// RunServer serves the HTTP API, the metrics and the probes until ctx is done.
func RunServer(ctx context.Context, config ServerConfig) error {
	labelModel, err := config.Model.LoadModel(ctx)
	if err != nil {
		return err
	}
	log := config.Runner.Log
	reloadable := &reloadableModel{monitor: monitor.NewMonitor(monitor.Options{Log: log}), decoding: stages.Decoding{MaxRecordBytes: config.MaxRecordBytes}}
	if reloadable.shadow, err = newShadowScorer(ctx, config.Shadow, reloadable.monitor, config.Runner); err != nil {
		return err
	}
	reloadable.setModel(labelModel)
	router, err := server.NewRouter(reloadable.getModel, reloadable.acquireChain, reloadable.monitor, config.Runner.Hints, config.Limits)
	if err != nil {
		return err
	}
	listener, err := server.OpenListener(ctx, config.ListenAddress)
	if err != nil {
		return err
	}
	log.Info().Str("model", labelModel.Manifest.ID).Str("listen", listener.Addr().String()).Msg("serving")
	defer func() { log.Info().Msg("stopped") }()

	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	background.Go(func() { reloadable.runBackgroundTasks(ctx, config.Model, config.Runner) })
	return server.ServeRequests(ctx, listener, router, config.Limits.Timeout, log)
}
