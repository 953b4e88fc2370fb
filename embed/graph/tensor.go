package graph

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Field numbers of TensorProto and StringStringEntryProto.
const (
	tensorShape        = 1
	tensorType         = 2
	tensorFloatData    = 4
	tensorInt32Data    = 5
	tensorInt64Data    = 7
	tensorName         = 8
	tensorRawData      = 9
	tensorDoubleData   = 10
	tensorExternalData = 13

	entryKey   = 1
	entryValue = 2
)

// An ElementType is a value of TensorProto.DataType.
type ElementType int

// The element types whose values can be read.
const (
	Float32 ElementType = 1
	Int32   ElementType = 6
	Int64   ElementType = 7
	Bool    ElementType = 9
	Float64 ElementType = 11
)

// MaxElementCount is the limit of a tensor's size.
const MaxElementCount = math.MaxInt32

// A Tensor is a constant in row-major order.
type Tensor struct {
	Name  string
	Type  ElementType
	Shape []int
	// ExternalFile is the relative path of the file that contains the data, or empty.
	ExternalFile string
	// Encoded is the TensorProto. Use ReadAt, since the reader is shared.
	Encoded *io.SectionReader

	data           *io.SectionReader // little-endian elements
	integers       []int64           // set instead of data by some exporters
	directory      string
	externalOffset int64
}

func (g *Graph) parseTensor(message *io.SectionReader) (*Tensor, error) {
	tensor := &Tensor{Encoded: message, directory: g.directory, data: io.NewSectionReader(message, 0, 0)}
	var shape []int64
	err := walkFields(message, func(current field) error {
		switch current.number {
		case tensorShape:
			return current.appendIntegers(&shape)
		case tensorType:
			tensor.Type = ElementType(current.scalar)
		case tensorName:
			return current.readString(&tensor.Name)
		case tensorRawData, tensorFloatData, tensorDoubleData:
			tensor.data = current.payload
		case tensorInt32Data, tensorInt64Data:
			if current.payload.Size() <= maxInlineBytes { // larger ones are quantized weights, which are never read
				return current.appendIntegers(&tensor.integers)
			}
		case tensorExternalData:
			return tensor.addExternalEntry(current.payload)
		}
		return nil
	})
	for _, size := range shape {
		tensor.Shape = append(tensor.Shape, int(size))
	}
	if err == nil && CountElements(tensor.Shape) < 0 {
		err = fmt.Errorf("tensor %q has shape %v, expected 0 to %d elements", tensor.Name, shape, MaxElementCount)
	}
	return tensor, err
}

func (t *Tensor) addExternalEntry(message *io.SectionReader) error {
	var key, value string
	err := walkFields(message, func(current field) error {
		switch current.number {
		case entryKey:
			return current.readString(&key)
		case entryValue:
			return current.readString(&value)
		}
		return nil
	})
	if err != nil {
		return err
	}
	switch key {
	case "location":
		if !filepath.IsLocal(value) {
			return fmt.Errorf("external weight location is %q, expected a path inside the directory of the graph", value)
		}
		t.ExternalFile = filepath.ToSlash(filepath.Clean(value))
	case "offset":
		t.externalOffset, err = strconv.ParseInt(value, 10, 64)
	}
	return err
}

// CountElements returns the product of shape, or -1 if a size is negative or the product exceeds MaxElementCount.
func CountElements(shape []int) int {
	count := 1
	for _, size := range shape {
		if size < 0 || size > MaxElementCount || size > 0 && count > MaxElementCount/size {
			return -1
		}
		count *= size
	}
	return count
}

// CheckData returns an error unless the file has data for every element of a Float32 tensor. Call it
// before allocating by Shape, which a damaged file can inflate.
func (t *Tensor) CheckData() error {
	return t.ReadFloats(make([]float32, 1), CountElements(t.Shape)-1)
}

// ReadFloats fills dst with the elements of a Float32 tensor, starting at startIndex.
func (t *Tensor) ReadFloats(dst []float32, startIndex int) error {
	if t.Type != Float32 {
		return fmt.Errorf("tensor %q has element type %d, expected %d (float32)", t.Name, t.Type, Float32)
	}
	// Reading in place saves a copy of all weights at start-up.
	data := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(dst))), 4*len(dst))
	err := t.readBytes(data, 4*int64(startIndex))
	if cpu.IsBigEndian && err == nil {
		_, err = binary.Decode(data, binary.LittleEndian, dst)
	}
	return err
}

// ReadValues returns all elements of a tensor that has at most maxCount of them.
func (t *Tensor) ReadValues(maxCount int) ([]float64, error) {
	count := CountElements(t.Shape)
	switch {
	case count > maxCount:
		return nil, fmt.Errorf("tensor %q has %d elements, expected at most %d", t.Name, count, maxCount)
	case len(t.integers) == count && (t.Type == Int32 || t.Type == Int64 || t.Type == Bool || count == 0):
		return convertValues(t.integers), nil
	case t.Type == Float32:
		return readValues[float32](t, count)
	case t.Type == Float64:
		return readValues[float64](t, count)
	case t.Type == Int32:
		return readValues[int32](t, count)
	case t.Type == Int64:
		return readValues[int64](t, count)
	case t.Type == Bool:
		return readValues[uint8](t, count)
	}
	return nil, fmt.Errorf("tensor %q has the unsupported element type %d", t.Name, t.Type)
}

type number interface {
	float32 | float64 | int32 | int64 | uint8
}

func readValues[T number](t *Tensor, count int) ([]float64, error) {
	values := make([]T, count)
	data := make([]byte, binary.Size(values))
	if err := t.readBytes(data, 0); err != nil {
		return nil, err
	}
	_, err := binary.Decode(data, binary.LittleEndian, values)
	return convertValues(values), err
}

func convertValues[T number](values []T) []float64 {
	converted := make([]float64, len(values))
	for i, value := range values {
		converted[i] = float64(value)
	}
	return converted
}

func (t *Tensor) readBytes(dst []byte, offset int64) error {
	var source io.ReaderAt = t.data
	if t.ExternalFile != "" {
		file, err := os.Open(filepath.Join(t.directory, t.ExternalFile))
		if err != nil {
			return fmt.Errorf("cannot read the external weights of tensor %q: %w", t.Name, err)
		}
		defer func() { _ = file.Close() }() // read-only
		source, offset = file, offset+t.externalOffset
	}
	if byteCount, err := source.ReadAt(dst, offset); byteCount < len(dst) {
		return fmt.Errorf("tensor %q of shape %v lacks data at byte %d: %w", t.Name, t.Shape, offset+int64(byteCount), err)
	}
	return nil
}
