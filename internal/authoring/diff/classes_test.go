package diff

import (
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestBuildReport_ComparesLabelListsAndParents(t *testing.T) {
	oldTask := modeltest.MultiLabelTask + "model: {classes: majority}"
	newTask := strings.NewReplacer("[twice]", "[twice, double]", "[charged]", "[charged, fee]").Replace(oldTask)
	report, err := compareTasks(t, oldTask, newTask, authoringtest.EncodeTexts(t, "down", "twice", "double down", "fee"))
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "changed record count", report.ChangedCount, 2)
	testutil.AssertEqual(t, "changes", formatChanges(report.Labels), "(none)>refund 1 [twice]; (none)>invoice 1 [twice]; (none)>billing 1 [money]; {twice 2}{money 1}")
}
