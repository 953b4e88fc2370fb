package task_test

import (
	"testing"

	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

func TestSerializeTask_PreservesLineBreaksInListItems(t *testing.T) {
	parsed, err := task.ParseTask("task.yaml", `{classes: [a, b], lfs: [{name: x, label: a, similar_to: ["\nfirst", " second\nline", "third\n", "\n\nfourth"]}]}`)
	testutil.RequireNoError(t, err)
	blobs, err := parsed.SerializeTask()
	testutil.RequireNoError(t, err)
	restored, err := task.DeserializeTask(func(name string) (string, error) { return blobs[name], nil })
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "phrases", restored.LFs[0].SimilarTo, label.Strings{"\nfirst", " second\nline", "third\n", "\n\nfourth"})
}
