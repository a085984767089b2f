//go:build interop

package interop

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/tminusmq/tminus/transport/grpcwire"
)

// TestProtoMatchesSDK checks that all of our .proto is in the SDK's, under the
// same names and numbers and with the same types.
func TestProtoMatchesSDK(t *testing.T) {
	line := sdkPython("python/descriptors.py")
	cmd := exec.CommandContext(t.Context(), line[0], line[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "HOME="+t.TempDir()), t.Output() // the SDK opens a log as it loads
	output, err := cmd.Output()
	require.NoError(t, err)
	var set descriptorpb.FileDescriptorSet
	require.NoError(t, proto.Unmarshal(output, &set))
	sdk, err := protodesc.NewFiles(&set)
	require.NoError(t, err)

	ours := declarations(grpcwire.File_messaging_proto)
	require.NotEmpty(t, ours)
	for _, d := range ours {
		theirs, err := sdk.FindDescriptorByName(d.FullName())
		if assert.NoError(t, err, d.FullName()) {
			assert.Equal(t, wireShape(theirs), wireShape(d), d.FullName())
		}
	}
}

// declarations returns a file's calls, fields and enum values.
func declarations(file protoreflect.FileDescriptor) []protoreflect.Descriptor {
	var all []protoreflect.Descriptor
	for i := range file.Services().Len() {
		all = appendEach(all, file.Services().Get(i).Methods())
	}
	for i := range file.Messages().Len() {
		all = appendEach(all, file.Messages().Get(i).Fields())
	}
	for i := range file.Enums().Len() {
		all = appendEach(all, file.Enums().Get(i).Values())
	}
	return all
}

type descriptorList[D protoreflect.Descriptor] interface {
	Len() int
	Get(int) D
}

func appendEach[D protoreflect.Descriptor](all []protoreflect.Descriptor, list descriptorList[D]) []protoreflect.Descriptor {
	for i := range list.Len() {
		all = append(all, list.Get(i))
	}
	return all
}

// wireShape returns what both ends must agree on.
func wireShape(d protoreflect.Descriptor) []any {
	switch d := d.(type) {
	case protoreflect.MethodDescriptor:
		return []any{d.Input().FullName(), d.IsStreamingClient(), d.Output().FullName(), d.IsStreamingServer()}
	case protoreflect.EnumValueDescriptor:
		return []any{d.Parent().FullName(), d.Number()}
	case protoreflect.FieldDescriptor:
		shape := []any{d.Number(), d.Kind(), d.Cardinality(), d.HasPresence(), protodesc.ToFieldDescriptorProto(d).GetTypeName()}
		if d.IsMap() {
			shape = append(shape, d.MapKey().Kind(), d.MapValue().Kind())
		}
		if oneof := d.ContainingOneof(); oneof != nil {
			shape = append(shape, oneof.Name())
		}
		return shape
	}
	return nil
}
