package files

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/parquet-go/parquet-go"
)

// readParquet reads each row as a record. Rows are numbered from 1.
func readParquet(reader *fileReader) (err error) {
	file, ok := reader.contents.(*os.File)
	if !ok || reader.name != file.Name() {
		return errors.New("the Parquet format requires random access and cannot be read from a pipe; pass the file's path")
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	defer recoverCorruptFile(&err)
	table, err := parquet.OpenFile(file, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return fmt.Errorf("not a complete Parquet file (%w); copy it again", err)
	}
	if table.NumRows() == 0 { // the library fails on pyarrow's empty row group
		return nil
	}
	reader.isRowBased = true
	rowReader := parquet.NewReader(table)
	defer rowReader.Close()
	converter := newParquetConverter(table, &reader.Options)
	rows := make([]parquet.Row, 1)
	for rowNumber := int64(1); ; rowNumber++ {
		if readCount, err := rowReader.ReadRows(rows); readCount == 0 && errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, io.EOF) || readCount == 0 {
			return fmt.Errorf("row %d: %w; the file is corrupt", rowNumber, cmp.Or(err, io.ErrNoProgress))
		}
		rowCount := max(rowNumber, table.NumRows())
		reader.tracker.unassignedBytes += int(info.Size()*rowNumber/rowCount - info.Size()*(rowNumber-1)/rowCount)
		reader.emitRecord(rowNumber, converter.convertRow(rows[0]))
		if rowNumber%rowsPerBatch == 0 && !reader.flushBatch() {
			return errClosed
		}
	}
}
