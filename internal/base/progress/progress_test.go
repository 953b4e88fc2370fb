package progress_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weakstream/weakstream/internal/base/progress"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestDisplay_DrawsPercentageAndClearsBarBeforeLogLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var output strings.Builder
		display := progress.NewDisplay(&output)
		bar := display.StartCountBar("fitting", 8, "records")
		time.Sleep(time.Second) // drawing is throttled
		bar.AddProgress(2)
		testutil.AssertContains(t, output.String(), "fitting", "25%", "2/8")
		output.Reset()
		fmt.Fprint(display, "log line\n")
		testutil.AssertEqual(t, "output without spaces", strings.ReplaceAll(output.String(), " ", ""), "\r\rlogline\n")
		bar.FinishBar()
		output.Reset()
		fmt.Fprint(display, "log line\n")
		testutil.AssertEqual(t, "output after Finish", output.String(), "log line\n")
	})
}

func TestBar_NilBarAcceptsWrites(t *testing.T) {
	var display *progress.Display
	bar := display.StartByteBar("reading", progress.UnknownTotal)
	defer bar.FinishBar()
	byteCount, err := bar.Write([]byte("abc"))
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "byte count", byteCount, 3)
}
