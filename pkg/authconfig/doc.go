// Package authconfig compiles an AuthConfig into an engine that decides
// requests: hosts, rate limit, identifiers, authorizers, then header mutators.
//
// It fails closed. With no configuration nothing is allowed, every authorizer
// must allow, and whatever the engine does not implement fails the compile.
//
// The packages httpdoor, grpcdoor and envoydoor bring requests to an engine.
package authconfig

import "github.com/agentlab/agentlab/pkg/authconfig/spec"

type (
	// AuthConfig is the configuration, which package spec defines.
	AuthConfig = spec.AuthConfig
	// Module is an identifier, an authorizer or a mutator.
	Module = spec.Module
	// Cache is AuthConfig's cache.
	Cache = spec.Cache
	// RateLimit is AuthConfig's rateLimit.
	RateLimit = spec.RateLimit
	// Bucket is one of RateLimit's limits.
	Bucket = spec.Bucket
)
