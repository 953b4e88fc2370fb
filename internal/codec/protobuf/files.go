package protobuf

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/weakstream/weakstream/internal/codec/registry"
)

// rootPath names a registered schema, which unlike its references has no import path.
const rootPath = "<schema>"

// A fileSet links the files of one schema.
type fileSet struct {
	linked protoregistry.Files
	// unlinked has the files that are not yet linked, by import path.
	unlinked map[string]*descriptorpb.FileDescriptorProto
}

func newFileSet() *fileSet { return &fileSet{unlinked: map[string]*descriptorpb.FileDescriptorProto{}} }

func (s *fileSet) linkDescriptorSet(descriptorSet *descriptorpb.FileDescriptorSet) error {
	for _, file := range descriptorSet.File {
		s.unlinked[file.GetName()] = file
	}
	for _, file := range descriptorSet.File {
		if _, err := s.linkFile(file.GetName()); err != nil {
			return err
		}
	}
	return nil
}

func (s *fileSet) linkSchema(schema *registry.Schema) (protoreflect.FileDescriptor, error) {
	if err := s.addSchema(rootPath, schema); err != nil {
		return nil, err
	}
	return s.linkFile(rootPath)
}

// addSchema adds schema and its references. Of several versions of one path, it retains the first.
func (s *fileSet) addSchema(path string, schema *registry.Schema) error {
	if s.unlinked[path] != nil {
		return nil
	}
	file, err := parseFile(path, schema.Text)
	if err != nil {
		return err
	}
	s.unlinked[path] = file
	for _, reference := range schema.References {
		if err := s.addSchema(reference.Name, reference.Schema); err != nil {
			return err
		}
	}
	return nil
}

// parseFile accepts a FileDescriptorProto in Base64, and the .proto source that a registry returns if it ignores format=serialized.
func parseFile(path, text string) (*descriptorpb.FileDescriptorProto, error) {
	if data, err := base64.StdEncoding.DecodeString(text); err == nil { // source has characters outside Base64, such as braces
		file := new(descriptorpb.FileDescriptorProto)
		err = proto.Unmarshal(data, file)
		file.Name = &path
		return file, err
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(path, strings.NewReader(text), handler)
	if err != nil {
		return nil, err
	}
	// Validation is disabled, because registries print map fields as messages with the option map_entry, which protoc rejects.
	result, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil, err
	}
	_, err = options.InterpretUnlinkedOptions(result)
	return result.FileDescriptorProto(), err
}

// linkFile links the file at path after its imports. A built-in file has precedence, since its types have special JSON forms.
func (s *fileSet) linkFile(path string) (protoreflect.FileDescriptor, error) {
	if file, err := s.linked.FindFileByPath(path); err == nil {
		return file, nil
	}
	source, err := findBuiltInFile(path)
	if errors.Is(err, protoregistry.NotFound) && s.unlinked[path] != nil {
		source, err = s.unlinked[path], nil
	}
	if err != nil {
		return nil, fmt.Errorf("the import %q is missing or cyclic", path)
	}
	delete(s.unlinked, path)
	for _, importPath := range source.Dependency {
		if _, err := s.linkFile(importPath); err != nil {
			return nil, err
		}
	}
	file, err := protodesc.NewFile(source, &s.linked)
	if err != nil {
		return nil, err
	}
	return file, s.linked.RegisterFile(file)
}
