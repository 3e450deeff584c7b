// Package version reports which build of agentlab is running.
package version

import "runtime/debug"

// String returns the module version that the Go toolchain recorded, which is
// "(devel)" for a build from a checkout without version control stamping.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
