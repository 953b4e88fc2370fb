package infer

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// CheckLength returns nil if actual equals expected. Otherwise it returns an error for Model.InitModel, such as
// "head.bias has length 3, expected 4 (class count)", where meaning is the source of the expected length.
func CheckLength(name string, actual, expected int, meaning string) error {
	if actual == expected {
		return nil
	}
	return fmt.Errorf("%s has length %d, expected %d (%s)", name, actual, expected, meaning)
}

// Floats are weights that are serialized losslessly as base64 of little-endian float32 values. Both
// marshaling and unmarshaling reject NaN and infinities.
type Floats []float32

// ConvertToFloats rounds values to float32.
func ConvertToFloats(values []float64) Floats {
	converted := make(Floats, len(values))
	for i, value := range values {
		converted[i] = float32(value)
	}
	return converted
}

func (f Floats) checkFinite() error {
	if index := slices.IndexFunc(f, func(x float32) bool { return x-x != 0 }); index >= 0 {
		return fmt.Errorf("weight at index %d is %v, expected a finite number", index, f[index])
	}
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (f Floats) MarshalText() ([]byte, error) {
	data, err := binary.Append(nil, binary.LittleEndian, []float32(f))
	return base64.StdEncoding.AppendEncode(nil, data), errors.Join(err, f.checkFinite())
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *Floats) UnmarshalText(text []byte) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	*f = make(Floats, len(data)/4)
	_, err = binary.Decode(data, binary.LittleEndian, []float32(*f))
	return errors.Join(err, f.checkFinite())
}
