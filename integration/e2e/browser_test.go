//go:build browser

package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/testutil"
)

var screenshotDirectory = flag.String("screenshots", "", "absolute path of a directory to write screenshots to")

type browser struct {
	t   *testing.T
	ctx context.Context //nolint:containedctx // chromedp stores the tab in the context
}

func newBrowser(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	testutil.RequireNoError(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	for _, name := range []string{"disable-gpu", "disable-quic", "disable-background-networking", "disable-component-update", "disable-sync"} {
		options = append(options, chromedp.Flag(name, true))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); closeBrowser(); cancel() })
	return browser{t, ctx}
}

func (b browser) runActions(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testutil.RequireNoError(b.t, chromedp.Do(b.ctx, actions...))
}

func (b browser) evaluateScript(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	testutil.RequireNoError(b.t, err)
	return value
}

// waitForText waits until the element's text contains expected.
func (b browser) waitForText(selector, expected string) {
	b.t.Helper()
	expression := fmt.Sprintf("document.querySelector(%q)?.textContent", selector)
	for deadline := time.Now().Add(time.Minute); !strings.Contains(b.evaluateScript(expression), expected); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			status := b.evaluateScript(`document.querySelector("#status").textContent`)
			b.t.Fatalf("timeout: %s has the text %q, expected %q; the status is %q", selector, b.evaluateScript(expression), expected, status)
		}
	}
}

func (b browser) clickElement(selector string) {
	b.t.Helper()
	b.runActions(chromedp.Click(chromedp.CSS(selector)))
}

func (b browser) pressKeys(keys string) { b.t.Helper(); b.runActions(chromedp.KeyEvent(keys)) }

// replaceTaskText selects oldText in the editor, and types newText.
func (b browser) replaceTaskText(oldText, newText string) {
	b.t.Helper()
	b.evaluateScript(fmt.Sprintf(`(textarea => {
		const start = textarea.value.indexOf(%q);
		textarea.focus();
		textarea.setSelectionRange(start, start + %d);
	})(document.querySelector("#text"))`, oldText, len(oldText)))
	b.pressKeys(newText)
}

func (b browser) saveScreenshot(name string) {
	if *screenshotDirectory != "" {
		image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		testutil.RequireNoError(b.t, err)
		testutil.RequireNoError(b.t, os.WriteFile(filepath.Join(*screenshotDirectory, name+".png"), image, 0o644))
	}
}

func TestStudio_SupportsAuthoringWorkflowInBrowser(t *testing.T) {
	chdirToExample(t)
	writeLightweightTask(t)
	markupRecord := authoringtest.EncodeJSON(t, map[string]string{"ticket": "<b>1</b>", "body": "zebra refund " + authoringtest.Markup})
	writeFile(t, "tickets.jsonl", markupRecord+"\n"+testutil.ReadFile(t, "tickets.jsonl"))
	url := startStudio(t, "studio", "task.yaml", "--input", "tickets.jsonl")
	b := newBrowser(t)
	b.runActions(chromedp.EmulateViewport(1440, 860), chromedp.Navigate(url))

	t.Log("markup is rendered as text")
	b.waitForText("#records .text", authoringtest.Markup)
	b.waitForText("#records .id", "<b>1</b>")
	b.waitForText("#records mark", "refund")

	t.Log("an error is shown at its line, and an edit updates the table")
	b.replaceTaskText("label: account", "label: acount")
	b.waitForText("#diagnostics", `did you mean "account"?`)
	taskPrefix, _, _ := strings.Cut(testutil.ReadFile(t, "task.yaml"), "label: account")
	b.waitForText(fmt.Sprintf(`#lines .invalid[data-line="%d"]`, strings.Count(taskPrefix, "\n")+1), "acount")
	b.saveScreenshot("error")
	b.replaceTaskText("acount", "account")
	b.replaceTaskText("[$", "<img.*|[$")
	b.clickElement(`[data-lf="amount"]`)
	b.waitForText("#records mark:last-of-type", "<script>")
	b.clickElement("#selected-lf")
	b.replaceTaskText("<img.*|[", "[")
	b.replaceTaskText("shipped", "shipped|delivery")
	b.waitForText(`[data-lf="tracking"] .matches`, "delivery")

	t.Log("gold is annotated from the keyboard")
	b.clickElement(`[data-lf="money_back"]`)
	b.waitForText("#selected-lf", "money_back")
	b.waitForText("#records article:nth-child(2) .metadata", "money_back")
	b.pressKeys("3y")
	b.waitForText("#status", "gold.jsonl: 2")
	b.waitForText("#records .gold", "gold: account")
	b.pressKeys("kk")
	b.waitForText("#records .current", "zebra")
	b.evaluateScript(`(text => getSelection().setBaseAndExtent(text, 1, text, 4))(document.querySelector("#records .text").firstChild)`)
	b.pressKeys("5")
	b.waitForText("#records .entity", "zebra")
	testutil.AssertContains(t, testutil.ReadFile(t, "gold.jsonl"), `"label":"account","spans":[{"start":0,"end":5,"label":"PRODUCT"}]`)
	testutil.AssertEqual(t, "injected element count and flag", b.evaluateScript(`[document.querySelectorAll("main img, main script").length, window.isInjected]`), "0,")

	t.Log("a suggestion is accepted")
	b.clickElement(`[aria-controls="suggestions-pane"]`)
	b.clickElement("#suggestions .accept")
	keyword := b.evaluateScript(`document.querySelector("#suggestions b").textContent`)
	name := "billing_" + strings.ReplaceAll(keyword, " ", "_")
	b.waitForText(fmt.Sprintf("[data-lf=%q] .matches", name), keyword)
	b.saveScreenshot("suggestions")

	t.Log("the task is saved with its comments, and fitted")
	b.clickElement("#fit")
	b.waitForText("#status", "2 with gold")
	testutil.AssertContains(t, testutil.ReadFile(t, "task.yaml"), "# run by `weakstream check`", "shipped|delivery", "name: "+name)
	testutil.AssertContains(t, runCommand(t, "explain", "--model", "studio.model", keyword), name+" votes billing")
	b.clickElement(`[aria-controls="plots"]`)
	b.waitForText("#plots", "by model")
	b.saveScreenshot("plots")

	t.Log("a conflict is explained")
	b.clickElement(`[aria-controls="records-pane"]`)
	b.clickElement("#selected-lf")
	b.runActions(chromedp.SendKeys(chromedp.CSS("#filter"), "C"))
	b.waitForText("#records .metadata:has(.vote + .vote)", "Explain")
	testutil.AssertEqual(t, "filter", b.evaluateScript(`document.querySelector("#filter").value`), "conflict")
	b.waitForText("#records:not(:has(.gold))", "Explain")
	b.saveScreenshot("laptop")
	b.pressKeys("e")
	b.waitForText(".explanation", "log-odds")
	b.saveScreenshot("explanation")
	b.runActions(chromedp.EmulateViewport(390, 800))
	testutil.AssertEqual(t, "page width in a narrow viewport", b.evaluateScript("document.documentElement.scrollWidth"), "390")
	b.saveScreenshot("narrow")

	t.Log("an external edit is preserved")
	writeFile(t, "task.yaml", testutil.ReadFile(t, "task.yaml")+"# external edit\n")
	b.clickElement("#save")
	b.waitForText("#conflict:not([hidden])", "modified externally")
	testutil.AssertContains(t, testutil.ReadFile(t, "task.yaml"), "# external edit")
}
