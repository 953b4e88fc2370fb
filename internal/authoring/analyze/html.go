package analyze

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strconv"
	"strings"
)

// StyleSheet is the CSS of the report. The studio's style sheet extends it.
//
//go:embed report.css
var StyleSheet string

//go:embed report.html
var reportHTML string

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"formatPercent":        formatPercent,
	"joinStrings":          strings.Join,
	"getStyleSheet":        func() template.CSS { return template.CSS(StyleSheet) },
	"listSummaryItems":     listSummaryItems,
	"listFindings":         (*Report).ListFindings,
	"truncatePhrases":      truncatePhrases,
	"buildCoverageBars":    buildCoverageBars,
	"buildHeatMap":         buildHeatMap,
	"buildHistogram":       buildHistogram,
	"formatRetentionCurve": formatRetentionCurve,
}).Parse(reportHTML))

// WriteHTML writes the report as one self-contained page.
func (r *Report) WriteHTML(w io.Writer) error { return templates.ExecuteTemplate(w, "page", r) }

// RenderFragment returns the HTML of one section of the page: summary, table or plots.
func (r *Report) RenderFragment(name string) (string, error) {
	var html strings.Builder
	err := templates.ExecuteTemplate(&html, name, r)
	return html.String(), err
}

type summaryItem struct{ Value, Caption string }

func listSummaryItems(report *Report) []summaryItem {
	rowCaption := "records"
	if report.ReadRowCount > report.RowCount {
		rowCaption += " of " + strconv.Itoa(report.ReadRowCount)
	}
	return []summaryItem{
		{strconv.Itoa(report.RowCount), rowCaption},
		{strconv.Itoa(len(report.LFs)), "LFs"},
		{formatPercent(report.Coverage), "have a vote"},
		{formatPercent(report.Conflicts), "have a conflict"},
	}
}

// truncatePhrases returns an LF's most frequent phrases, shortened for a table cell.
func truncatePhrases(lf LF) (phrases []Phrase) {
	const maxRuneCount = 40
	for _, phrase := range lf.TopPhrases {
		phrases = append(phrases, Phrase{fmt.Sprintf("%.*s", maxRuneCount, phrase.Text), phrase.Count})
	}
	return phrases
}
