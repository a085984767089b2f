package openapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// SchemaPrefix and a name refer to a schema among the components.
const SchemaPrefix = "#/components/schemas/"

// Schema describes a JSON value. An empty one allows any.
type Schema struct {
	Ref    string   `yaml:"$ref,omitempty"`
	Type   string   `yaml:",omitempty"`
	Format string   `yaml:",omitempty"`
	Enum   []string `yaml:",omitempty"`

	OneOf      []*Schema          `yaml:"oneOf,omitempty,flow"`
	Items      *Schema            `yaml:",omitempty,flow"`
	Required   []string           `yaml:",omitempty,flow"`
	Properties map[string]*Schema `yaml:",omitempty"`
	Values     *Schema            `yaml:"additionalProperties,omitempty,flow"`
}

// Check returns an error unless a JSON text fits a schema. It is stricter than
// OpenAPI in one way: an object may have no field that the schema leaves out.
func (d *Document) Check(s *Schema, text json.RawMessage) error {
	if name, isRef := strings.CutPrefix(s.Ref, SchemaPrefix); isRef {
		return d.Check(d.Components.Schemas[name], text)
	}
	if len(s.OneOf) > 0 && !slices.ContainsFunc(s.OneOf, func(option *Schema) bool { return d.Check(option, text) == nil }) {
		return fmt.Errorf("%s fits none of its forms", text)
	}
	if s.Type != "" && string(text) == "null" {
		return fmt.Errorf("null is no %s", s.Type)
	}
	switch s.Type {
	case "object":
		return d.checkObject(s, text)
	case "array":
		var items []json.RawMessage
		err := json.Unmarshal(text, &items)
		for _, item := range items {
			err = errors.Join(err, d.Check(s.Items, item))
		}
		return err
	case "string":
		return json.Unmarshal(text, new(string))
	case "integer":
		return json.Unmarshal(text, new(int64))
	case "number":
		return json.Unmarshal(text, new(float64))
	case "boolean":
		return json.Unmarshal(text, new(bool))
	}
	return nil
}

func (d *Document) checkObject(s *Schema, text json.RawMessage) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); err != nil {
		return err
	}
	for _, name := range s.Required {
		if fields[name] == nil {
			return fmt.Errorf("%q is missing", name)
		}
	}
	for name, value := range fields {
		field := cmp.Or(s.Properties[name], s.Values)
		if field == nil {
			return fmt.Errorf("%q is not in the document", name)
		}
		if err := d.Check(field, value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
