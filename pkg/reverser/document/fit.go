package document

import (
	"encoding/json"

	serializer "k8s.io/apimachinery/pkg/runtime/serializer/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/agentlab/agentlab/pkg/reverser/manifest"
)

// Fit returns doc with only the changes that it needs to give live when it is
// applied. It stays silent on the server's defaults, and keeps its spelling of
// a value, as 0.5 for 500m. The result shares memory with both.
func Fit(doc, live *manifest.Value) *manifest.Value {
	id, _ := manifest.IDOf(live)
	if doc.Str("apiVersion") != live.Str("apiVersion") {
		return live
	}
	needed := withoutDefaults(live, doc, defaultsByKind().Get(id.GroupKind.String()))
	return Carry(doc, asStored(doc), &needed)
}

// asStored returns doc as the server would spell it, if its kind is built in.
func asStored(doc *manifest.Value) *manifest.Value {
	strict := serializer.NewSerializerWithOptions(serializer.DefaultMetaFactory, scheme.Scheme, scheme.Scheme, serializer.SerializerOptions{Strict: true})
	typed, _, err := strict.Decode([]byte(flow(doc, jsonString)), nil, nil)
	if err != nil {
		return doc
	}
	text, _ := json.Marshal(typed)
	stored, err := manifest.ParseJSON(text)
	if err != nil {
		return doc
	}
	// No apply sets it, so whatever the document says there may stay.
	stored.Delete("status")
	return &stored
}
