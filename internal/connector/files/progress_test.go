package files_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/weakstream/weakstream/internal/base/progress"
	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestSource_ProgressTracksAcknowledgedRecords(t *testing.T) {
	type row struct{ Text string }
	random := rand.New(rand.NewPCG(1, 1))
	rows := make([]row, 20_000)
	var lines, parquetFile bytes.Buffer
	for i := range rows {
		rows[i].Text = fmt.Sprintf("%016x", random.Uint64())
		fmt.Fprintf(&lines, "{\"text\":%q}\n", rows[i].Text)
	}
	testutil.RequireNoError(t, parquet.Write(&parquetFile, rows))

	for name, content := range map[string]string{
		"small.jsonl": strings.Repeat(`{"text":"a"}`+"\n", 100),
		"large.jsonl": lines.String(), "large.jsonl.gz": testutil.CompressGzip(t, lines.String()), "large.parquet": parquetFile.String(),
	} {
		path := testutil.WriteFile(t, t.TempDir(), name, content)
		synctest.Test(t, func(t *testing.T) {
			var terminalOutput bytes.Buffer
			source, err := files.OpenSource([]string{path}, files.Options{Progress: progress.NewDisplay(&terminalOutput), ProgressTitle: "labeling"})
			testutil.RequireNoError(t, err)
			defer source.Close()
			records, err := readAllRecords(t, source)
			testutil.RequireNoError(t, err)
			quarter := len(records) / 4
			for i, expected := range []int{0, 25, 50, 75} {
				if actual := findLastPercent(terminalOutput.String()); actual < 0 || actual < expected-5 || actual > expected+5 {
					t.Errorf("%s: with all records read and %d%% acknowledged, the bar is at %d%%", name, expected, actual)
				}
				time.Sleep(time.Second) // drawing is throttled
				source.AckRecords(records[i*quarter:][:quarter])
			}
		})
	}
}

// findLastPercent returns -1 if no bar was drawn.
func findLastPercent(terminalOutput string) int {
	percent := -1
	for _, match := range regexp.MustCompile(`labeling +(\d+)%`).FindAllStringSubmatch(terminalOutput, -1) {
		percent, _ = strconv.Atoi(match[1])
	}
	return percent
}
