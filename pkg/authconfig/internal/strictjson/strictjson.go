// Package strictjson decodes JSON in which every key counts. In a policy or a
// request for a verdict, a key that is dropped, repeated or matched in another
// letter case changes who is let in.
package strictjson

import (
	"errors"
	"strings"

	"sigs.k8s.io/json"
)

// Unmarshal decodes data into v, and names each unknown or repeated key.
// Whole numbers in untyped values become int64, so they keep every digit.
func Unmarshal(data []byte, v any) error {
	faults, err := json.UnmarshalStrict(data, v)
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	if len(faults) == 0 {
		return nil
	}
	names := make([]string, len(faults))
	for i, fault := range faults {
		names[i] = fault.Error()
	}
	return errors.New(strings.Join(names, ", "))
}
