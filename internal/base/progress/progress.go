// Package progress draws progress bars on a terminal.
//
// A nil Display and a nil Bar are valid and draw nothing, so callers require no checks. Create a Display with
// NewDisplay, and send log lines through its Write method.
package progress

import (
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
)

// A Display shows one bar at a time. It is safe for concurrent use.
type Display struct {
	terminal   io.Writer
	mu         sync.Mutex
	currentBar *progressbar.ProgressBar
}

// NewDisplay returns a Display that draws on a terminal.
func NewDisplay(terminal io.Writer) *Display { return &Display{terminal: terminal} }

// Write clears the bar before it writes line, so that the two do not overlap.
func (d *Display) Write(line []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.currentBar != nil {
		_ = d.currentBar.Clear()
	}
	return d.terminal.Write(line)
}

// A Bar shows the progress of one operation.
type Bar struct {
	display *Display
	bar     *progressbar.ProgressBar
}

// UnknownTotal is the total of an operation of unknown size.
const UnknownTotal = -1

// StartByteBar starts a bar that counts bytes.
func (d *Display) StartByteBar(title string, total int64) *Bar {
	return d.startBar(title, total, progressbar.OptionShowBytes(true))
}

// StartCountBar starts a bar that counts units, such as "records".
func (d *Display) StartCountBar(title string, total int64, unit string) *Bar {
	return d.startBar(title, total, progressbar.OptionShowIts(), progressbar.OptionSetItsString(unit))
}

func (d *Display) startBar(title string, total int64, options ...progressbar.Option) *Bar {
	if d == nil || total == 0 {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.currentBar = progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetWriter(d.terminal), progressbar.OptionSetDescription(title), progressbar.OptionSetWidth(20),
		progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSpinnerType(14), progressbar.OptionSetRenderBlankState(true))...)
	return &Bar{d, d.currentBar}
}

// AddProgress advances the bar by count. It ignores drawing errors, which must not stop the operation.
func (b *Bar) AddProgress(count int) {
	if b != nil {
		b.display.mu.Lock()
		defer b.display.mu.Unlock()
		_ = b.bar.Add(count)
	}
}

// Write advances the bar by len(data).
func (b *Bar) Write(data []byte) (int, error) {
	b.AddProgress(len(data))
	return len(data), nil
}

// FinishBar erases the bar.
func (b *Bar) FinishBar() {
	if b != nil {
		b.display.mu.Lock()
		defer b.display.mu.Unlock()
		_ = b.bar.Clear()
		b.display.currentBar = nil
	}
}
