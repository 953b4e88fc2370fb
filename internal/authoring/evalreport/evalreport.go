// Package evalreport renders the scores of a model as a self-contained HTML page, with a precision-recall curve per label.
package evalreport

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/weakstream/weakstream/internal/authoring/analyze"
	"github.com/weakstream/weakstream/internal/eval"
)

//go:embed report.html
var reportHTML string

var pageTemplate = template.Must(template.New("").Funcs(template.FuncMap{
	"getStyleSheet": func() template.CSS { return template.CSS(analyze.StyleSheet) },
	"formatPoints":  func(fraction float64) string { return fmt.Sprintf("%.1f", 100*fraction) },
	"formatCurve":   formatCurve,
	"convertToX":    convertToX,
	"convertToY":    convertToY,
}).Parse(reportHTML))

// A section has the scores of the classes, the parents or the entities.
type section struct {
	Title   string
	Metrics []metric
	Labels  []eval.LabelScore
}

type metric struct {
	Name  string
	Value float64
}

// WriteHTML writes the page for the report of the model with this id.
func WriteHTML(w io.Writer, modelID string, report *eval.Report) error {
	return pageTemplate.Execute(w, map[string]any{"ModelID": modelID, "Report": report, "Sections": listSections(report)})
}

func listSections(report *eval.Report) (sections []section) {
	if report.ClassScores != nil {
		sections = append(sections, section{Title: "Classes", Labels: report.Classes, Metrics: []metric{
			{"accuracy", report.Accuracy}, {"micro F1", report.MicroF1}, {"macro F1", report.MacroF1},
			{"average precision", report.AveragePrecision}, {"coverage", report.Coverage}, {"calibration error", report.CalibrationError},
		}})
	}
	if report.ParentScores != nil {
		sections = append(sections, section{Title: "Parents", Labels: report.Parents, Metrics: []metric{
			{"accuracy", report.ParentAccuracy}, {"micro F1", report.ParentMicroF1}, {"macro F1", report.ParentMacroF1}, {"coverage", report.ParentCoverage},
		}})
	}
	if report.SpanScores != nil {
		entities := section{Title: "Entities", Metrics: []metric{
			{"span F1", report.SpanF1}, {"token F1", report.TokenF1}, {"average precision", report.SpanAveragePrecision},
		}}
		for _, score := range report.Entities {
			entities.Labels = append(entities.Labels, score.LabelScore)
		}
		sections = append(sections, entities)
	}
	return sections
}

// The size of a plot in SVG units. The origin is at the top left.
const plotWidth, plotHeight = 200, 120

func convertToX(recall float64) string    { return fmt.Sprintf("%.1f", plotWidth*recall) }
func convertToY(precision float64) string { return fmt.Sprintf("%.1f", plotHeight*(1-precision)) }

// formatCurve returns the points attribute of an SVG polyline. The curve is a step function, as average precision assumes.
func formatCurve(curve []eval.CurvePoint) string {
	var points []string
	previousRecall := 0.0
	for _, point := range curve {
		y := convertToY(point.Precision)
		points = append(points, convertToX(previousRecall)+","+y, convertToX(point.Recall)+","+y)
		previousRecall = point.Recall
	}
	return strings.Join(points, " ")
}
