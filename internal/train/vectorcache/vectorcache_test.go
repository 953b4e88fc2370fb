package vectorcache_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/train/vectorcache"
)

// stubEncoder implements only the identity methods that the cache calls.
type stubEncoder struct {
	embed.Encoder
	name string
}

func (e stubEncoder) GetIdentity() embed.Identity {
	return embed.Identity{GraphSHA256: e.name, Dimensions: 2}
}
func (stubEncoder) GetPlatform() string { return "" }

func TestCache_LoadsOnlyValidEntriesOfSameEncoder(t *testing.T) {
	directory := t.TempDir()
	cache := vectorcache.NewCache(directory, stubEncoder{name: "one"})
	cache.StoreVectors([]string{"a", "b"}, [][]float32{{1, 2}, {3, 4}})
	assertVectors := func(cache vectorcache.Cache, expected string) {
		t.Helper()
		if actual := fmt.Sprint(cache.LoadVectors([]string{"b", "c", "a"})); actual != expected {
			t.Errorf("vectors = %s, expected %s", actual, expected)
		}
	}
	assertVectors(cache, "[[3 4] [] [1 2]]")
	assertVectors(vectorcache.NewCache(directory, stubEncoder{name: "other"}), "[[] [] []]")

	paths, _ := filepath.Glob(filepath.Join(directory, "*"))
	data, err := os.ReadFile(paths[0])
	testutil.RequireNoError(t, err)
	data[len(data)-6] ^= 1
	testutil.RequireNoError(t, os.WriteFile(paths[0], data, 0o600))
	assertVectors(cache, "[[] [] [1 2]]")
	testutil.RequireNoError(t, os.Truncate(paths[0], int64(len(data)-1)))
	assertVectors(cache, "[[] [] []]")
}

func TestCache_EvictsLeastRecentlyUsedFile(t *testing.T) {
	directory := t.TempDir()
	cache := vectorcache.NewCache(directory, stubEncoder{name: "one"})
	cache.StoreVectors([]string{"a"}, [][]float32{{1, 2}})
	paths, _ := filepath.Glob(filepath.Join(directory, "*"))
	testutil.RequireNoError(t, os.Chtimes(paths[0], time.Time{}, time.Now().Add(-2*time.Hour)))
	sparsePath := testutil.WriteFile(t, directory, "other.vectors", "")
	testutil.RequireNoError(t, os.Truncate(sparsePath, vectorcache.MaxBytes))
	testutil.RequireNoError(t, os.Chtimes(sparsePath, time.Time{}, time.Now().Add(-time.Hour)))

	cache.LoadVectors([]string{"a"}) // the oldest file becomes the most recently used
	cache.StoreVectors([]string{"b"}, [][]float32{{3, 4}})
	if _, err := os.Stat(sparsePath); !os.IsNotExist(err) {
		t.Errorf("stat error = %v, expected the least recently used file to be removed", err)
	}
	if actual := fmt.Sprint(cache.LoadVectors([]string{"a", "b"})); actual != "[[1 2] [3 4]]" {
		t.Errorf("vectors = %s, expected [[1 2] [3 4]]", actual)
	}
}
