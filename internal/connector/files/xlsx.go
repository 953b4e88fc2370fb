package files

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/gabriel-vasile/mimetype"
	"github.com/xuri/excelize/v2"
)

// A workbook is unpacked in memory, since temporary files would outlive an interrupted run. Its unpacked size
// may be maxCompressionRatio times its size, within these bounds, which rejects a zip bomb.
const (
	minWorkbookLimitBytes = 16 << 20
	maxWorkbookLimitBytes = 256 << 20
	maxCompressionRatio   = 100
)

// readWorkbook reads the first visible worksheet that has the text column. Rows are numbered as in the sheet.
func readWorkbook(reader *fileReader) (err error) {
	defer recoverCorruptFile(&err)
	workbook, err := openWorkbook(reader.text)
	if err != nil {
		return err
	}
	defer workbook.Close()
	if err := normalizeNumberFormats(workbook); err != nil {
		return fmt.Errorf("the workbook has invalid styles (%w); save it again, or as CSV", err)
	}
	reader.isRowBased = true
	var headerErr error
	for _, sheetName := range workbook.GetSheetList() {
		if isVisible, _ := workbook.GetSheetVisible(sheetName); !isVisible {
			continue
		}
		finder := headerFinder{Options: &reader.Options}
		hasHeader, err := readWorksheet(reader, workbook, sheetName, &finder)
		if err != nil {
			return fmt.Errorf("sheet %q: %w", sheetName, err)
		}
		if hasHeader {
			return nil
		}
		if err := finder.newMissingHeaderError(); err != nil {
			headerErr = cmp.Or(headerErr, fmt.Errorf("no sheet has the text column; in sheet %q %w", sheetName, err))
		}
	}
	return headerErr
}

func openWorkbook(contents io.Reader) (*excelize.File, error) {
	archive, err := io.ReadAll(io.LimitReader(contents, maxWorkbookLimitBytes+1))
	if err != nil {
		return nil, err
	}
	if len(archive) > maxWorkbookLimitBytes {
		return nil, fmt.Errorf("the workbook exceeds the limit of %d MiB; save it as CSV", maxWorkbookLimitBytes>>20)
	}
	limit := min(max(int64(len(archive))*maxCompressionRatio, minWorkbookLimitBytes), maxWorkbookLimitBytes)
	workbook, err := excelize.OpenReader(bytes.NewReader(archive), excelize.Options{UnzipSizeLimit: limit, UnzipXMLSizeLimit: limit})
	if err == nil && len(workbook.GetSheetList()) > 0 {
		return workbook, nil
	}
	// The library returns io.EOF for a zip archive without a workbook.
	if !bytes.HasPrefix(archive, []byte("PK")) || err == nil || errors.Is(err, io.EOF) {
		return nil, newFileTypeError(mimetype.Detect(archive), "an Excel workbook")
	}
	return nil, fmt.Errorf("the Excel workbook is corrupt or too large (%w); save it as CSV", err)
}

func readWorksheet(reader *fileReader, workbook *excelize.File, sheetName string, finder *headerFinder) (hasHeader bool, err error) {
	rows, err := workbook.Rows(sheetName)
	if err != nil {
		return false, err
	}
	var table *table
	for rowNumber := int64(1); rows.Next() && (table != nil || rowNumber <= maxHeaderLine); rowNumber++ {
		cells, err := rows.Columns()
		switch {
		case err != nil:
			return false, fmt.Errorf("row %d: %w; the workbook is corrupt", rowNumber, err)
		case table != nil:
			// A sheet omits the blank cells at the end of a row.
			table.emitRow(rowNumber, append(cells, make([]string, max(0, len(table.columns)-len(cells)))...))
		case finder.findHeader(rowNumber, cells) == 0:
			if table, err = newTable(reader, rowNumber, cells); err != nil {
				return false, err
			}
		}
		if rowNumber%rowsPerBatch == 0 && !reader.flushBatch() {
			return false, errClosed
		}
	}
	return table != nil, rows.Close()
}
