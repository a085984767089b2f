// Package openapi has the part of OpenAPI 3.1 that the HTTP API's document uses, so that
// tests can hold the server to that document. The binary does not link it.
package openapi

import (
	"bytes"
	"errors"

	"go.yaml.in/yaml/v3"
)

// Document describes an API.
type Document struct {
	OpenAPI string `yaml:"openapi"`
	Info    struct {
		Title, Version, Description string
	}
	Security   []map[string][]string           `yaml:",flow"`
	Paths      map[string]map[string]Operation // by path, and by method in lower case
	Components struct {
		SecuritySchemes map[string]struct{ Type, Scheme string } `yaml:"securitySchemes"`
		Responses       map[string]Payload
		Schemas         map[string]*Schema
	}
}

// Operation is one method of a path.
type Operation struct {
	Summary     string
	Parameters  []Parameter        `yaml:",omitempty"`
	RequestBody Payload            `yaml:"requestBody,omitempty"`
	Responses   map[string]Payload // by status
}

// Parameter is in a request's path, query or header.
type Parameter struct {
	Name, In    string
	Description string `yaml:",omitempty"`
	Required    bool   `yaml:",omitempty"`
	Schema      Schema `yaml:",flow"`
}

// Payload is a request's body, or a response.
type Payload struct {
	Ref         string           `yaml:"$ref,omitempty"`
	Description string           `yaml:",omitempty"`
	Required    bool             `yaml:",omitempty"`
	Content     map[string]Media `yaml:",omitempty,flow"` // by media type
}

// Media is a payload of one media type.
type Media struct {
	Schema *Schema `yaml:",omitempty"`
}

// JSON is the media type of nearly every payload.
const JSON = "application/json"

// Parse refuses a field that it does not know, which is most likely misspelt.
func Parse(text []byte) (*Document, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	d := new(Document)
	return d, decoder.Decode(d)
}

// Encode undoes [Parse].
func (d *Document) Encode() ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(d), encoder.Close())
	return text.Bytes(), err
}
