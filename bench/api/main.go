// Command api labels JSON Lines from standard input through the Go API, one record per call. bench/interfaces.py measures it.
package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log"
	"os"

	"github.com/weakstream/weakstream"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: api MODEL < RECORDS")
	}
	if err := labelRecords(context.Background(), os.Args[1], os.Stdin); err != nil {
		log.Fatal(err)
	}
}

// labelRecords labels each line of input and discards the results. It returns at the first error.
func labelRecords(ctx context.Context, modelPath string, input io.Reader) error {
	model, err := weakstream.Open(ctx, modelPath, weakstream.Options{})
	if err != nil {
		return err
	}
	scanner := bufio.NewScanner(input)
	for err == nil && scanner.Scan() {
		_, err = model.Label(ctx, scanner.Bytes())
	}
	return errors.Join(err, scanner.Err(), model.Close())
}
