package files_test

import (
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

func TestRejectSink_WritesPositionOfEachOriginType(t *testing.T) {
	fault := &stages.Fault{Stage: "decode", Reason: "no_text", Message: "m"}
	var output strings.Builder
	writtenCount, err := files.RejectSink{Output: &output}.Write(t.Context(), []*stages.Record{
		{Value: []byte("valid")},
		{Value: []byte("<a>"), Origin: stages.Origin{Name: "a.csv", Offset: 2}, Fault: fault},
		{Origin: stages.Origin{Name: "a.parquet", IsRowBased: true, Offset: 1}, Fault: fault},
		{Value: []byte{0xff}, Origin: stages.Origin{Name: "in", IsTopic: true}, Fault: fault},
	})
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "written count", writtenCount, 4)
	testutil.AssertEqual(t, "output", output.String(), `{"file":"a.csv","line":2,"stage":"decode","reason":"no_text","error":"m","record":"<a>"}
{"file":"a.parquet","row":1,"stage":"decode","reason":"no_text","error":"m"}
{"topic":"in","partition":0,"offset":0,"stage":"decode","reason":"no_text","error":"m","record_base64":"/w=="}
`)
}
