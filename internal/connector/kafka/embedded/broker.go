// Package embedded runs an in-process Kafka broker, for the demo and for tests.
package embedded

import (
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// StartCluster starts an in-memory cluster on unused loopback ports, and creates the topics. options override the
// defaults: one broker and a minimum session timeout of one second. The caller must close the cluster.
func StartCluster(partitionCount int, topics []string, options ...kfake.Opt) (*kfake.Cluster, error) {
	return kfake.NewCluster(append([]kfake.Opt{
		kfake.NumBrokers(1), kfake.SeedTopics(int32(partitionCount), topics...), kfake.GroupMinSessionTimeout(time.Second),
	}, options...)...)
}
