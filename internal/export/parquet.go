package export

import (
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/weakstream/weakstream/stages"
)

const (
	// maxRowGroupBytes limits the estimated size of the rows that are buffered in memory.
	maxRowGroupBytes   = 32 << 20
	estimatedCellBytes = 16
)

type parquetWriter struct {
	output          *parquet.GenericWriter[any]
	columns         []column
	isSentenceLevel bool
	rowGroupBytes   int
}

// An orderedGroup preserves the order of its columns, whereas parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	columns []column
}

func (g orderedGroup) Fields() (fields []parquet.Field) {
	sortedFields := g.Group.Fields()
	for _, column := range g.columns {
		index := slices.IndexFunc(sortedFields, func(field parquet.Field) bool { return field.Name() == column.name })
		fields = append(fields, sortedFields[index])
	}
	return fields
}

func newParquetWriter(output io.Writer, schema stages.OutputSchema) (Writer, error) {
	nodesByType := [...]parquet.Node{stringColumn: parquet.String(), floatColumn: parquet.Leaf(parquet.DoubleType), integerColumn: parquet.Int(64)}
	group := orderedGroup{parquet.Group{}, listColumns(schema)}
	for _, column := range group.columns {
		group.Group[column.name] = parquet.Optional(nodesByType[column.valueType])
	}
	return &parquetWriter{
		output:          parquet.NewGenericWriter[any](output, parquet.NewSchema("labels", group), parquet.Compression(&parquet.Snappy)),
		columns:         group.columns,
		isSentenceLevel: schema.IsSentenceLevel,
	}, nil
}

func (w *parquetWriter) WriteRecord(record *stages.Record) error {
	for _, row := range listRows(record, w.isSentenceLevel) {
		values := make(parquet.Row, len(w.columns))
		for i, column := range w.columns {
			value := column.getValue(&row)
			definitionLevel := 1
			if value == nil {
				definitionLevel = 0
			}
			values[i] = parquet.ValueOf(value).Level(0, definitionLevel, i)
		}
		if _, err := w.output.WriteRows([]parquet.Row{values}); err != nil {
			return err
		}
	}
	w.rowGroupBytes += record.GetSize() + estimatedCellBytes*len(w.columns)
	if w.rowGroupBytes > maxRowGroupBytes {
		w.rowGroupBytes = 0
		return w.output.Flush()
	}
	return nil
}

func (w *parquetWriter) Close() error { return w.output.Close() }
