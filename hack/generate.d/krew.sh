go run ./hack/release templates
