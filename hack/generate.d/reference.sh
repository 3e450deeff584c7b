go run ./hack/reference >docs/commands.md
