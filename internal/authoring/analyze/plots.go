package analyze

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/internal/authoring/corpus"
)

// selectPlottedLFs returns the indexes in report.LFs of the LFs with the highest coverage, in descending order.
func selectPlottedLFs(report *Report) []int {
	const maxLFCount = 30 // more axis labels are not legible
	indexes := make([]int, len(report.LFs))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(report.LFs[b].Coverage, report.LFs[a].Coverage) })
	return indexes[:min(maxLFCount, len(indexes))]
}

// A coverageBar has widths in percent of the longest bar.
type coverageBar struct {
	LF                                         LF
	CoverageWidth, OverlapWidth, ConflictWidth float64
}

func buildCoverageBars(report *Report) (bars []coverageBar) {
	indexes := selectPlottedLFs(report)
	for _, i := range indexes {
		scale := 100 / max(report.LFs[indexes[0]].Coverage, 1e-9)
		lf := report.LFs[i]
		bars = append(bars, coverageBar{LF: lf, CoverageWidth: scale * lf.Coverage, OverlapWidth: scale * lf.Overlaps, ConflictWidth: scale * lf.Conflicts})
	}
	return bars
}

type heatMap struct {
	Size       int // width and height, including the margin
	AxisLabels []axisLabel
	Cells      []heatMapCell
}

type axisLabel struct {
	Text   string
	Offset int
}

type heatMapCell struct {
	X, Y                int
	RowName, ColumnName string
	Value, Opacity      float64
}

func buildHeatMap(report *Report) heatMap {
	const (
		margin        = 110
		cellSize      = 16
		minCellCount  = 12
		maxNameLength = 17
	)
	indexes := selectPlottedLFs(report)
	slices.Sort(indexes)
	plot := heatMap{Size: margin + cellSize*max(len(indexes), minCellCount)}
	for y, row := range indexes {
		plot.AxisLabels = append(plot.AxisLabels, axisLabel{fmt.Sprintf("%.*s", maxNameLength, report.LFs[row].Name), margin + cellSize*y + cellSize*3/4})
		for x, column := range indexes {
			value := report.Correlation[row][column]
			plot.Cells = append(plot.Cells, heatMapCell{
				X: margin + cellSize*x, Y: margin + cellSize*y, RowName: report.LFs[row].Name, ColumnName: report.LFs[column].Name,
				Value: value, Opacity: 0.06 + 0.94*math.Abs(value),
			})
		}
	}
	return plot
}

// The size of the confidence plots in SVG units. The origin is at the top left.
const plotWidth, plotHeight = 300.0, 120.0

type histogramBin struct{ X, Y, Height, LowerBound, Fraction float64 }

type histogram struct {
	MaxFraction float64
	Bins        []histogramBin
}

func buildHistogram(distribution ConfidenceDistribution) histogram {
	plot := histogram{MaxFraction: max(slices.Max(distribution.Histogram[:]), 0.01)}
	for i, fraction := range distribution.Histogram {
		lowerBound := corpus.ComputeFraction(i, binCount)
		height := plotHeight * fraction / plot.MaxFraction
		plot.Bins = append(plot.Bins, histogramBin{X: plotWidth * lowerBound, Y: plotHeight - height, Height: height, LowerBound: lowerBound, Fraction: fraction})
	}
	return plot
}

// formatRetentionCurve returns the points attribute of the SVG polyline of RetainedFractions.
func formatRetentionCurve(distribution ConfidenceDistribution) string {
	var points []string
	for i, fraction := range distribution.RetainedFractions {
		points = append(points, fmt.Sprintf("%.1f,%.1f", plotWidth*corpus.ComputeFraction(i, binCount), plotHeight*(1-fraction)))
	}
	return strings.Join(points, " ")
}
