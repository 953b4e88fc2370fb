package files

import (
	"slices"

	"github.com/parquet-go/parquet-go"
	parquetformat "github.com/parquet-go/parquet-go/format"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
)

// A parquetConverter assembles the column values of a row as a JSON record. The library's conversion to Go
// maps loses logical types, and cannot distinguish a list's wrapper groups from a struct's fields.
type parquetConverter struct {
	root *parquetNode
	// remainingValues has the values of the current row that are not converted yet, by leaf column.
	remainingValues [][]parquet.Value
	options         *Options
}

// A parquetNode is a field of the schema, with the levels at which it is present and repeats.
type parquetNode struct {
	name                             string
	children                         []*parquetNode
	firstColumn, endColumn           int
	definitionLevel, repetitionLevel int
	isRepeated                       bool
	// isWrapper is set for a group of a list or map whose JSON value is that of its only child.
	isWrapper  bool
	isMapEntry bool
	appendLeaf leafAppender
}

func newParquetConverter(file *parquet.File, options *Options) *parquetConverter {
	converter := &parquetConverter{root: &parquetNode{}, options: options}
	converter.compileNode(converter.root, file.Schema(), readHuggingFaceFeatures(file), false)
	return converter
}

// compileNode completes node from its schema. feature is the node's Hugging Face feature, if any.
func (c *parquetConverter) compileNode(node *parquetNode, schema parquet.Node, feature jsonpath.Value, isText bool) {
	node.firstColumn = len(c.remainingValues)
	if schema.Leaf() {
		c.remainingValues = append(c.remainingValues, nil)
		node.appendLeaf = applyClassLabel(newLeafAppender(schema.Type(), isText), feature, c.options.ClassNames)
	}
	fields := schema.Fields()
	_, isList := getLogicalType(schema.Type()).(*parquetformat.ListType)
	_, isMap := getLogicalType(schema.Type()).(*parquetformat.MapType)
	isCollection := (isList || isMap) && len(fields) == 1 && fields[0].Repeated()
	node.isWrapper = node.isWrapper || isCollection
	for _, field := range fields {
		child := &parquetNode{name: field.Name(), definitionLevel: node.definitionLevel, repetitionLevel: node.repetitionLevel, isRepeated: field.Repeated()}
		if !field.Required() {
			child.definitionLevel++
		}
		if child.isRepeated {
			child.repetitionLevel++
		}
		if isCollection {
			// The format's backward-compatibility rules name the two-level lists whose repeated group is the element.
			isElement := child.name == "array" || child.name == node.name+"_tuple"
			child.isWrapper = len(field.Fields()) == 1 && !isElement && !field.Fields()[0].Repeated()
			child.isMapEntry = isMap && len(field.Fields()) == 2
		}
		childFeature := feature
		if !node.isWrapper {
			childFeature = findChildFeature(feature, child.name)
		}
		c.compileNode(child, field, childFeature, node == c.root && slices.Contains(c.options.FieldPaths.Text, child.name))
		node.children = append(node.children, child)
	}
	node.endColumn = len(c.remainingValues)
}

func (c *parquetConverter) convertRow(row parquet.Row) []byte {
	for column, values := range row.Range {
		c.remainingValues[column] = values
	}
	return c.appendValue(nil, c.root)
}

// appendField appends the node's value, or null, or all of its repetitions.
func (c *parquetConverter) appendField(dst []byte, node *parquetNode) []byte {
	isPresent := c.remainingValues[node.firstColumn][0].DefinitionLevel() >= node.definitionLevel
	if !isPresent {
		for column := node.firstColumn; column < node.endColumn; column++ {
			c.remainingValues[column] = c.remainingValues[column][1:]
		}
	}
	if !node.isRepeated {
		if !isPresent {
			return append(dst, "null"...)
		}
		return c.appendValue(dst, node)
	}
	brackets := "[]"
	if node.isMapEntry {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for isPresent {
		dst = c.appendValue(dst, node)
		next := c.remainingValues[node.firstColumn]
		if isPresent = len(next) > 0 && next[0].RepetitionLevel() == node.repetitionLevel; isPresent {
			dst = append(dst, ',')
		}
	}
	return append(dst, brackets[1])
}

// appendValue appends one occurrence of a node that is present.
func (c *parquetConverter) appendValue(dst []byte, node *parquetNode) []byte {
	switch {
	case node.appendLeaf != nil:
		values := c.remainingValues[node.firstColumn]
		c.remainingValues[node.firstColumn] = values[1:]
		return node.appendLeaf(dst, values[0])
	case node.isWrapper:
		return c.appendField(dst, node.children[0])
	case node.isMapEntry:
		key := c.appendField(nil, node.children[0])
		if key[0] != '"' {
			key = appendString(nil, string(key))
		}
		return c.appendField(append(append(dst, key...), ':'), node.children[1])
	}
	dst = append(dst, '{')
	for i, child := range node.children {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = c.appendField(append(appendString(dst, child.name), ':'), child)
	}
	return append(dst, '}')
}
