package llm

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/weakstream/weakstream/internal/base/fileio"
)

// A cache stores each reply in a file that is named by the hash of the model and the request. Read and write errors
// are ignored, because a miss only repeats a request.
type cache struct {
	directory, model string
	// contentByPath replaces the files if directory is empty.
	contentByPath sync.Map
}

func (c *cache) getPath(request Request) string {
	hash := sha256.Sum256(fmt.Appendf(nil, "%q%q%q%q", c.model, request.Instructions, request.Data, request.Schema))
	return filepath.Join(c.directory, fmt.Sprintf("%.16x", hash))
}

func (c *cache) loadReply(request Request) (content string, isFound bool) {
	if c.directory == "" {
		value, _ := c.contentByPath.Load(c.getPath(request))
		content, isFound = value.(string)
		return content, isFound
	}
	data, err := os.ReadFile(c.getPath(request))
	return string(data), err == nil
}

func (c *cache) storeReply(request Request, content string) {
	if c.directory == "" {
		c.contentByPath.Store(c.getPath(request), content)
		return
	}
	// A reply can quote its text, so only the owner may access the directory.
	if os.MkdirAll(filepath.Dir(c.directory), 0o755) != nil || os.MkdirAll(c.directory, 0o700) != nil {
		return
	}
	file, err := fileio.CreateAtomicFile(c.getPath(request))
	if err != nil {
		return
	}
	defer file.DiscardFile()
	if _, err := file.WriteString(content); err == nil {
		_ = file.CommitFile()
	}
}
