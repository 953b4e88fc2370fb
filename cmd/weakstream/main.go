// Command weakstream converts text streams to weak labels. Run `weakstream demo` for an example.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/weakstream/weakstream/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal terminates the process immediately
	// A write to a closed pipe then fails instead of terminating the process, so temporary files are removed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	os.Exit(cli.RunProcess(ctx))
}
