// Package vectorcache stores the vectors of training texts on disk, so that a fit after an LF edit does
// not run the encoder again.
//
// Each fit adds one file with its new vectors: the text hashes, then the vectors, each with a checksum. No
// text is stored. Read and write errors are ignored, because a cache miss only increases the run time.
//
//	cache := vectorcache.NewCache(directory, encoder)
//	vectors := cache.LoadVectors(texts)
package vectorcache

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/internal/base/fileio"
)

// MaxBytes limits the cache size over all encoders. The least recently used files are evicted first.
const MaxBytes = 1 << 30

const (
	keyBytes      = 16
	fileExtension = ".vectors"
)

type textKey [keyBytes]byte

func computeKey(text string) textKey {
	sum := sha256.Sum256([]byte(text))
	return textKey(sum[:keyBytes])
}

// A Cache contains the vectors of one encoder.
type Cache struct {
	directory, filePrefix string
	dimensions            int
}

// NewCache returns the cache in directory for an encoder on the current platform.
func NewCache(directory string, encoder embed.Encoder) Cache {
	identity := sha256.Sum256(fmt.Append(nil, encoder.GetIdentity(), encoder.GetPlatform()))
	return Cache{directory: directory, filePrefix: fmt.Sprintf("%.8x-", identity), dimensions: encoder.GetIdentity().Dimensions}
}

// getEntrySize returns the size of a vector with its checksum.
func (c Cache) getEntrySize() int { return 4*c.dimensions + 4 }

// LoadVectors returns the vector of each of the distinct texts, or nil for one that is not in the cache.
func (c Cache) LoadVectors(texts []string) [][]float32 {
	missingIndexes := make(map[textKey]int, len(texts))
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		missingIndexes[computeKey(text)] = i
	}
	entries, _ := os.ReadDir(c.directory)
	for _, entry := range entries {
		if isEncoderFile, _ := filepath.Match(c.filePrefix+"*"+fileExtension, entry.Name()); isEncoderFile && len(missingIndexes) > 0 {
			c.loadFile(filepath.Join(c.directory, entry.Name()), missingIndexes, vectors)
		}
	}
	return vectors
}

// loadFile sets the vectors that the file contains, and deletes their keys from missingIndexes.
func (c Cache) loadFile(path string, missingIndexes map[textKey]int, vectors [][]float32) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	keys := make([]byte, size/int64(keyBytes+c.getEntrySize())*keyBytes)
	if _, err := file.ReadAt(keys, 0); err != nil {
		return
	}
	entry := make([]byte, c.getEntrySize())
	initialMissingCount := len(missingIndexes)
	for entryIndex := range len(keys) / keyBytes {
		key := textKey(keys[entryIndex*keyBytes:])
		textIndex, isMissing := missingIndexes[key]
		if !isMissing {
			continue
		}
		values := entry[:4*c.dimensions]
		_, err := file.ReadAt(entry, int64(len(keys)+entryIndex*len(entry)))
		if err == nil && computeChecksum(key, values) == binary.LittleEndian.Uint32(entry[len(values):]) {
			vectors[textIndex] = make([]float32, c.dimensions)
			_, _ = binary.Decode(values, binary.LittleEndian, vectors[textIndex])
			delete(missingIndexes, key)
		}
	}
	if len(missingIndexes) < initialMissingCount {
		_ = os.Chtimes(path, time.Time{}, time.Now())
	}
}

func computeChecksum(key textKey, values []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key[:]), crc32.IEEETable, values)
}

// StoreVectors adds the texts' vectors, and evicts the files that exceed MaxBytes.
func (c Cache) StoreVectors(texts []string, vectors [][]float32) {
	if len(texts) == 0 {
		return
	}
	if err := os.MkdirAll(filepath.Dir(c.directory), 0o755); err != nil {
		return
	}
	// Vectors leak information about their texts, so only the owner may access the directory.
	if err := os.MkdirAll(c.directory, 0o700); err != nil {
		return
	}
	file, err := fileio.CreateAtomicFile(filepath.Join(c.directory, fmt.Sprint(c.filePrefix, time.Now().UnixNano(), fileExtension)))
	if err != nil {
		return
	}
	defer file.DiscardFile()
	writer := bufio.NewWriter(file)
	keys := make([]textKey, len(texts))
	for i, text := range texts {
		keys[i] = computeKey(text)
		_, _ = writer.Write(keys[i][:])
	}
	var entry []byte
	for i, vector := range vectors {
		entry, _ = binary.Append(entry[:0], binary.LittleEndian, vector)
		_, _ = writer.Write(binary.LittleEndian.AppendUint32(entry, computeChecksum(keys[i], entry)))
	}
	if err := writer.Flush(); err != nil {
		return
	}
	if err := file.CommitFile(); err == nil {
		c.evictFiles()
	}
}

func (c Cache) evictFiles() {
	entries, _ := os.ReadDir(c.directory)
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == fileExtension {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	totalBytes := int64(0)
	for _, info := range files {
		totalBytes += info.Size()
		if totalBytes > MaxBytes {
			_ = os.Remove(filepath.Join(c.directory, info.Name()))
		}
	}
}
