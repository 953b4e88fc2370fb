package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/weakstream/weakstream/internal/model"
)

// sampleGCPercent replaces the default of 100 once a command that holds a sample has loaded an encoder. Vectors
// are then most of the heap and have no pointers to scan, so frequent collections are cheap.
const sampleGCPercent = 20

const ballastBytes = 32 << 20

// configureScheduler sets GOMAXPROCS and the garbage collector's target for the command. It changes global state, so it requires ownsProcess.
func (a *app) configureScheduler(command *cobra.Command) {
	// --workers also limits I/O and garbage collection. Otherwise each batch wakes an idle thread,
	// which adds a sixth to the CPU time.
	threadCount := runtime.GOMAXPROCS(0)
	if flag := command.Flags().Lookup("workers"); flag != nil {
		if workerCount := int(*flag.Value.(*singleValue).Value.(*positiveInteger)); workerCount < threadCount {
			threadCount = workerCount
			runtime.GOMAXPROCS(threadCount)
		}
	}
	// With a small model the garbage collector would otherwise run every 4 MB of allocation. The ballast is never
	// written, so it is not resident itself. The callback keeps it alive until an encoder's weights replace it.
	var ballast atomic.Pointer[[ballastBytes]byte]
	ballast.Store(new([ballastBytes]byte))
	a.resources.OnEncoderLoaded = func(installation model.Installation) {
		ballast.Store(nil)
		if installation.Backend == model.ONNXRuntimeBackend {
			// Without an idle P, the scheduler retakes the P of the thread that is in ONNX Runtime at every cgo call.
			runtime.GOMAXPROCS(threadCount + 1)
		}
		if os.Getenv("GOGC") == "" && command.Flags().Lookup("max-rows") != nil {
			debug.SetGCPercent(sampleGCPercent)
		}
		debug.FreeOSMemory() // returns the buffers that loading used
	}
}
