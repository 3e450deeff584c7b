//go:build pins

// Package hack keeps in go.mod the modules that k8s.io/kubernetes requires at
// the placeholder v0.0.0 and that nothing here imports. Without a real version
// of each, `go list -m all` fails.
package hack

import (
	_ "k8s.io/cri-streaming/pkg/streaming"
	_ "k8s.io/sample-apiserver/pkg/apis/wardle"
)
