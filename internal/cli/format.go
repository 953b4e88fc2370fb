package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/weakstream/weakstream/internal/base/terminal"
	"github.com/weakstream/weakstream/internal/eval"
)

// truncateLine returns a text as one printable line of at most width characters.
func truncateLine(text string, width int) string {
	runes := []rune(terminal.EscapeControlCharacters(strings.Join(strings.Fields(text), " ")))
	if len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return string(runes)
}

func formatPercent(fraction float64) string { return fmt.Sprintf("%.1f%%", 100*fraction) }

// formatInteger formats a non-negative integer with thousands separators.
func formatInteger[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// formatCount formats a count with its noun, such as "1 record" or "2 classes".
func formatCount[N int | int64](n N, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	case strings.HasSuffix(noun, "y"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return formatInteger(n) + " " + noun
}

func describeSample(rowCount, readCount int) string {
	if readCount > rowCount {
		return formatCount(rowCount, "record") + ", sampled from " + formatInteger(readCount)
	}
	return formatCount(rowCount, "record")
}

func formatPoints(fraction float64) string { return fmt.Sprintf("%.1f", 100*fraction) }

func formatInterval(fraction float64, interval eval.Interval) string {
	return fmt.Sprintf("%s (%s to %s)", formatPoints(fraction), formatPoints(interval[0]), formatPoints(interval[1]))
}
