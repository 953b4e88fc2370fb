package files

import (
	"strings"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"
)

// The number formats that replace those of a workbook.
const (
	generalFormat  = "General"
	dateFormat     = "yyyy-mm-dd"
	timeFormat     = "hh:mm:ss"
	dateTimeFormat = `yyyy-mm-dd"T"hh:mm:ss`
	durationFormat = "[h]:mm:ss"
)

// normalizeNumberFormats makes cells independent of their presentation: a date or time is formatted as
// ISO 8601, and a number without rounding, separators or units. The row iterator does not expose a cell's
// style, so the styles themselves are replaced.
func normalizeNumberFormats(workbook *excelize.File) error {
	if workbook.Styles.CellXfs == nil {
		return nil
	}
	formatsByID := map[int]string{}
	if workbook.Styles.NumFmts != nil {
		for _, format := range workbook.Styles.NumFmts.NumFmt {
			formatsByID[format.NumFmtID] = normalizeCustomFormat(format.FormatCode)
		}
	}
	properties, err := workbook.GetWorkbookProps()
	if err != nil {
		return err
	}
	idsByFormat := map[string]*int{generalFormat: new(0)}
	if properties.Date1904 != nil && *properties.Date1904 {
		idsByFormat[durationFormat] = new(0) // a count of days, since the library adds four years to a duration
	}
	for i := range workbook.Styles.CellXfs.Xf {
		id := workbook.Styles.CellXfs.Xf[i].NumFmtID
		if id == nil {
			continue
		}
		format, ok := formatsByID[*id]
		if !ok {
			format = normalizeBuiltInFormat(*id)
		}
		if idsByFormat[format] == nil {
			styleIndex, err := workbook.NewStyle(&excelize.Style{CustomNumFmt: &format})
			if err != nil {
				return err
			}
			idsByFormat[format] = workbook.Styles.CellXfs.Xf[styleIndex].NumFmtID
		}
		workbook.Styles.CellXfs.Xf[i].NumFmtID = idsByFormat[format]
	}
	return nil
}

// normalizeBuiltInFormat classifies the ids of ECMA-376 part 1, section 18.8.30.
func normalizeBuiltInFormat(id int) string {
	switch {
	case 14 <= id && id <= 17, 27 <= id && id <= 31, id == 36, 50 <= id && id <= 58:
		return dateFormat
	case 18 <= id && id <= 21, 32 <= id && id <= 35, id == 45, id == 47:
		return timeFormat
	case id == 22:
		return dateTimeFormat
	case id == 46:
		return durationFormat
	}
	return generalFormat
}

// normalizeCustomFormat retains a format that pads an identifier with zeros, such as 00000 or "T-"0000.
func normalizeCustomFormat(code string) string {
	parser := nfp.NumberFormatParser()
	sections := parser.Parse(code)
	if len(sections) == 0 {
		return generalFormat
	}
	valuesByType := map[string]string{}
	for _, token := range sections[0].Items {
		valuesByType[token.TType] += strings.ToLower(token.TValue)
	}
	dateParts := strings.NewReplacer("am/pm", "h", "a/p", "h").Replace(valuesByType[nfp.TokenTypeDateTimes])
	hasDate := strings.ContainsAny(dateParts, "yde")
	hasTime := strings.ContainsAny(dateParts, "hs")
	isQuantity := valuesByType[nfp.TokenTypeDecimalPoint]+valuesByType[nfp.TokenTypeThousandsSeparator]+
		valuesByType[nfp.TokenTypePercent]+valuesByType[nfp.TokenTypeExponential]+valuesByType[nfp.TokenTypeFraction] != ""
	switch {
	case valuesByType[nfp.TokenTypeElapsedDateTimes] != "":
		return durationFormat
	case hasDate && hasTime:
		return dateTimeFormat
	case hasTime:
		return timeFormat
	case dateParts != "":
		return dateFormat
	case len(valuesByType[nfp.TokenTypeZeroPlaceHolder]) > 1 && !isQuantity:
		return code
	}
	return generalFormat
}
