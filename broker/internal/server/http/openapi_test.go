package http

import (
	"encoding"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/compose"
	"github.com/tminusmq/tminus/internal/openapi"
)

var rewrite = flag.Bool("rewrite", false, "bring the routes and schemas of openapi.yaml up to date")

const remedy = `run "go test ./broker/internal/server/http -run OpenAPI -rewrite"`

// People write a route's summary, and its parameters in the query and the header.
// The rest of the document follows from the routes and their types.
func TestTheOpenAPIDocumentDescribesEveryRoute(t *testing.T) {
	written, err := openapi.Parse(openAPI)
	require.NoError(t, err)
	want := *written
	want.Paths, want.Components.Schemas = map[string]map[string]openapi.Operation{}, map[string]*openapi.Schema{}
	s := schemas{t, want.Components.Schemas, map[string]reflect.Type{}}
	want.Components.Responses = map[string]openapi.Payload{
		"Failure": {Description: `Only after the code "unknown" may something have changed.`, Content: s.content(reflect.TypeFor[failure](), true)},
	}
	for _, r := range new(Server).apiRoutes() {
		method := strings.ToLower(r.method)
		assert.NotEmpty(t, written.Paths[r.path][method].Summary,
			"openapi.yaml lacks %s %s. Under paths, add\n\n  %[2]s:\n    %s:\n      summary: WHAT IT DOES\n\nwith any query parameters, and then %s",
			r.method, r.path, method, remedy)
		var inQuery []string
		for _, p := range written.Paths[r.path][method].Parameters {
			if p.In == "query" {
				inQuery = append(inQuery, p.Name)
			}
		}
		assert.ElementsMatch(t, r.parameters(), inQuery, "the query parameters of %s", r.path)
		if want.Paths[r.path] == nil {
			want.Paths[r.path] = map[string]openapi.Operation{}
		}
		want.Paths[r.path][method] = s.complete(written.Paths[r.path][method], r)
	}
	text, err := want.Encode()
	require.NoError(t, err)
	if *rewrite {
		require.NoError(t, os.WriteFile("openapi.yaml", text, 0o644))
	} else if !t.Failed() {
		assert.Equal(t, string(text), string(openAPI), "openapi.yaml differs from the server's routes or their types; "+remedy)
	}
}

// schemas collects those of named types.
type schemas struct {
	t      *testing.T
	byName map[string]*openapi.Schema
	types  map[string]reflect.Type
}

var wildcard = regexp.MustCompile(`{(\w+)}`)

func (s schemas) complete(op openapi.Operation, r route) openapi.Operation {
	var inPath []openapi.Parameter
	for _, match := range wildcard.FindAllStringSubmatch(r.path, -1) {
		inPath = append(inPath, openapi.Parameter{Name: match[1], In: "path", Required: true, Schema: openapi.Schema{Type: "string"}})
	}
	op.Parameters = slices.Concat(inPath, slices.DeleteFunc(op.Parameters, func(p openapi.Parameter) bool { return p.In == "path" }))
	success := op.Responses["200"]
	if e, isJSON := r.handler.(endpoint); isJSON {
		success = openapi.Payload{Description: "OK", Content: s.content(e.reply, true)}
		if e.body != nil {
			op.RequestBody = openapi.Payload{Required: true, Content: s.content(e.body, false)}
		}
	}
	op.Responses = map[string]openapi.Payload{"200": success, "default": {Ref: "#/components/responses/Failure"}}
	return op
}

func (s schemas) content(t reflect.Type, isReply bool) map[string]openapi.Media {
	return map[string]openapi.Media{openapi.JSON: {Schema: s.of(t, isReply)}}
}

// newMessage is what a sender may give of all that [compose.ParseJSON] reads.
type newMessage struct {
	compose.Envelope
	Body       json.RawMessage `json:"body"`
	BodyBase64 []byte          `json:"bodyBase64"`
}

func (s schemas) of(t reflect.Type, isReply bool) *openapi.Schema {
	switch t {
	case reflect.TypeFor[time.Time]():
		return &openapi.Schema{Type: "string", Format: "date-time"}
	case reflect.TypeFor[[]byte]():
		return &openapi.Schema{Type: "string", Format: "byte"}
	case reflect.TypeFor[json.RawMessage](), reflect.TypeFor[compose.Scalar]():
		return &openapi.Schema{}
	case reflect.TypeFor[sendBody]():
		one := s.of(reflect.TypeFor[newMessage](), false)
		return &openapi.Schema{OneOf: []*openapi.Schema{one, {Type: "array", Items: one}}}
	}
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return s.of(t.Elem(), isReply)
	case kind == reflect.String, t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return &openapi.Schema{Type: "string"}
	case kind == reflect.Bool:
		return &openapi.Schema{Type: "boolean"}
	case reflect.Zero(t).CanInt(), reflect.Zero(t).CanUint():
		return &openapi.Schema{Type: "integer", Format: "int64"}
	case reflect.Zero(t).CanFloat():
		return &openapi.Schema{Type: "number"}
	case kind == reflect.Slice:
		return &openapi.Schema{Type: "array", Items: s.of(t.Elem(), isReply)}
	case kind == reflect.Map:
		return &openapi.Schema{Type: "object", Values: s.of(t.Elem(), isReply)}
	}
	return s.ofStruct(t, isReply)
}

func (s schemas) ofStruct(t reflect.Type, isReply bool) *openapi.Schema {
	require.Equal(s.t, reflect.Struct, t.Kind(), "this test cannot describe %s", t)
	object := &openapi.Schema{Type: "object", Properties: map[string]*openapi.Schema{}}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !field.IsExported() || name == "-" || field.Anonymous && name == "" {
			continue
		}
		require.NotEmpty(s.t, name, "%s.%s has no name in JSON", t, field.Name)
		object.Properties[name] = s.of(field.Type, isReply)
		if isReply && !strings.Contains(options, "omit") { // a request's fields depend on each other
			object.Required = append(object.Required, name)
		}
	}
	if t.Name() == "" {
		return object
	}
	name := strings.ToUpper(t.Name()[:1]) + t.Name()[1:]
	if earlier, known := s.types[name]; known {
		require.Equal(s.t, earlier, t, "two types would be the schema %s; rename one", name)
	}
	if s.byName[name] == nil || !isReply {
		s.byName[name], s.types[name] = object, t
	}
	return &openapi.Schema{Ref: openapi.SchemaPrefix + name}
}
