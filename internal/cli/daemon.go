package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/service"
)

// enterDaemonMode forbids downloads, and returns a model source that reloads modelPath on SIGHUP.
func (a *app) enterDaemonMode(modelPath string) (source service.ModelSource, stopSignals func()) {
	a.isDaemon, a.resources.Downloader.Offline = true, true
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP)
	loadModel := func(ctx context.Context) (*model.Model, error) { return a.resources.LoadModel(ctx, modelPath) }
	return service.ModelSource{LoadModel: loadModel, ReloadSignals: signals}, func() { signal.Stop(signals) }
}
