package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A singleValue is the value of a flag that accepts one value. It records whether different values were given.
type singleValue struct {
	pflag.Value
	isSet, isConflicting bool
}

func (v *singleValue) Set(text string) error {
	previous := v.String()
	err := v.Value.Set(text)
	v.isConflicting = v.isConflicting || v.isSet && v.String() != previous
	v.isSet = true
	return err
}

// trackSingleValues wraps every flag of command and its subcommands that does not accept a list.
func trackSingleValues(command *cobra.Command) {
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Value.Type() != "stringSlice" && flag.Value.Type() != "stringArray" {
			flag.Value = &singleValue{Value: flag.Value}
		}
	})
	for _, child := range command.Commands() {
		trackSingleValues(child)
	}
}

// rejectConflictingValues returns an error for a single-valued flag that was given different values. The error
// omits the values, which may contain a password.
func rejectConflictingValues(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if value, ok := flag.Value.(*singleValue); ok && value.isConflicting {
			err = newUsageError("--%s is given more than once with different values, expected one value", flag.Name)
		}
	})
	return err
}

// A positiveInteger is a flag value that is at least 1 and may end in a unit such as MiB.
type positiveInteger int

func (c *positiveInteger) String() string { return fmt.Sprint(int(*c)) }
func (c *positiveInteger) Type() string   { return "n" }

func (c *positiveInteger) Set(text string) error {
	digits := strings.TrimRight(text, "KMGkiB ")
	unit := map[string]int{"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}[strings.TrimSpace(text[len(digits):])]
	n, err := strconv.Atoi(digits)
	if err != nil || n < 1 || unit == 0 || n > math.MaxInt/4/unit { // reserves headroom for sums of limits
		return errors.New("expected a positive integer; a size may end in KiB, MiB or GiB")
	}
	*c = positiveInteger(n * unit)
	return nil
}
