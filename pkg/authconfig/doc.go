// Package authconfig compiles an AuthConfig into an engine that decides
// requests: hosts, rate limit, identifiers, authorizers, then header mutators.
//
// It fails closed. With no configuration nothing is allowed, every authorizer
// must allow, and whatever the engine does not implement fails the compile.
//
// The packages httpdoor, grpcdoor and envoydoor bring requests to an engine.
package authconfig

import "github.com/agentlab/agentlab/pkg/authconfig/spec"

// The configuration's types, which package spec defines.
type (
	AuthConfig = spec.AuthConfig
	Module     = spec.Module
	Cache      = spec.Cache
	RateLimit  = spec.RateLimit
	Bucket     = spec.Bucket
)
