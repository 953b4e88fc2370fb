package fileio

import (
	"context"
	"io"
)

// WriteUntilCanceled writes data to output, and returns the error of ctx if that ends first. A write to a pipe
// that is not read cannot be interrupted, so it may then continue: the caller must not use data or output again.
func WriteUntilCanceled(ctx context.Context, output io.Writer, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	result := make(chan error, 1)
	go func() {
		_, err := output.Write(data)
		result <- err
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
