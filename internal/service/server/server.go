// Package server labels records over HTTP, and runs the daemons' listeners.
//
// Limits bounds the memory and the time of every request. ServeRequests completes the requests in flight before it returns.
//
//	listener, err := server.OpenListener(ctx, "127.0.0.1:8080")
//	err = server.ServeRequests(ctx, listener, server.NewLabelHandler(acquireChain, metrics, nil, limits), limits.Timeout, log)
package server

import (
	"context"
	"errors"
	stdlog "log"
	"net"
	"net/http"
	"time"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/base/hint"
)

// OpenListener opens a TCP listener. Its error has the hint ListenAddress.
func OpenListener(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, hint.Errorf(hint.ListenAddress, "%w", err)
	}
	return listener, nil
}

// ServeRequests handles requests until ctx is done, and then waits for those in flight. Reading a request may last up to
// timeout, and reading, processing and responding together up to three times timeout.
func ServeRequests(ctx context.Context, listener net.Listener, handler http.Handler, timeout time.Duration, log zerolog.Logger) error {
	server := &http.Server{
		Handler: handler, MaxHeaderBytes: 64 << 10, ErrorLog: stdlog.New(log, "", 0),
		ReadHeaderTimeout: min(timeout, 10*time.Second), ReadTimeout: timeout, WriteTimeout: 3 * timeout, IdleTimeout: 2 * time.Minute,
	}
	serveErrors := make(chan error, 1)
	go func() { serveErrors <- server.Serve(listener) }()
	select {
	case err := <-serveErrors:
		return err
	case <-ctx.Done():
	}
	shutdownContext, cancel := context.WithTimeout(context.WithoutCancel(ctx), server.WriteTimeout)
	defer cancel()
	err := server.Shutdown(shutdownContext)
	serveErr := <-serveErrors
	if !errors.Is(serveErr, http.ErrServerClosed) {
		return serveErr
	}
	return err
}
