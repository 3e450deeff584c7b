// Package manifest reads Kubernetes objects from files, folders and
// kustomizations, and applies them in an order that works on an empty cluster.
package manifest

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

// Object is one manifest.
type Object struct {
	*unstructured.Unstructured
	// Source is the file that it came from.
	Source string
}

// ID identifies an object whatever its API version.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// ID returns the object's identity.
func (o Object) ID() ID {
	return ID{o.GroupVersionKind().Group, o.GetKind(), o.GetNamespace(), o.GetName()}
}

func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + "/" + id.Name
	}
	return fmt.Sprintf("%s/%s in %s", id.Kind, id.Name, id.Namespace)
}

func (id ID) groupKind() schema.GroupKind { return schema.GroupKind{Group: id.Group, Kind: id.Kind} }

func (id ID) isCRD() bool {
	return id.Group == "apiextensions.k8s.io" && id.Kind == "CustomResourceDefinition"
}

// HoldsOthers reports whether deleting this object would delete others with it.
func (id ID) HoldsOthers() bool { return id.isCRD() || id.Group == "" && id.Kind == "Namespace" }

// Digest changes when the object's content does.
func (o Object) Digest() string {
	content, _ := o.MarshalJSON() // it was decoded from JSON
	return fmt.Sprintf("%.8x", sha256.Sum256(content))
}

// Latest keeps, of objects with one identity, the last, in the place of the first.
func Latest(objects []Object) []Object {
	var unique []Object
	places := map[ID]int{}
	for _, object := range objects {
		if place, ok := places[object.ID()]; ok {
			unique[place] = object
			continue
		}
		places[object.ID()] = len(unique)
		unique = append(unique, object)
	}
	return unique
}

// Encode returns objects as YAML documents.
func Encode(objects []Object) ([]byte, error) {
	documents := make([][]byte, len(objects))
	for i, object := range objects {
		var err error
		if documents[i], err = yaml.Marshal(object.Object); err != nil {
			return nil, err
		}
	}
	return bytes.Join(documents, []byte("---\n")), nil
}
