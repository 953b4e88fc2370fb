// Package integration tests the weakstream binary against Apache Kafka. It requires Java 17 or later, Maven and Linux:
//
//	go test -tags kafka -timeout 15m ./integration
package integration
