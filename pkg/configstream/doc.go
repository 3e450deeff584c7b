// Package configstream pushes an AuthConfig from one publisher to many
// subscribers over gRPC.
//
// A [Broker] holds the latest snapshot, a [Server] streams it, and [Stream] or
// [Follow] receives it. Every subscriber ends on the latest snapshot. One that
// falls behind skips those between, and delays nobody. A late one starts with
// the current snapshot.
//
// The service is lightweightauth.v1.ConfigDiscovery, and works with that
// project's clients and servers.
package configstream
