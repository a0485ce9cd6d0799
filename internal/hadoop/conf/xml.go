package conf

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxBytes        = 8 << 20 // of a file with all that it includes
	maxElements     = 100_000
	maxNesting      = 64
	maxIncludes     = 256
	maxIncludeDepth = 8
)

// Element is an element of an XML file.
type Element struct {
	Name, Text string
	Attributes map[string]string
	Children   []*Element
	File       string
	Line       int
}

// ReadText returns the text of a file of bounded size.
func ReadText(path string) (string, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }() // it was only read
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxBytes+1))
	if len(text) > maxBytes {
		return "", fmt.Errorf("%s is larger than %d MiB", path, maxBytes>>20)
	}
	return string(text), err
}

// ReadXML returns a file's top element, which must have the given name, with
// each XInclude replaced by what it includes.
func ReadXML(path, top string) (*Element, error) {
	elements, err := new(reader).read(path, 0)
	if err != nil {
		return nil, err
	}
	if len(elements) != 1 || elements[0].Name != top {
		return nil, fmt.Errorf("%s: the file must hold one <%s> element", path, top)
	}
	return elements[0], nil
}

// reader counts what a file and its includes have cost.
type reader struct{ bytes, elements, includes int }

func (r *reader) read(path string, depth int) ([]*Element, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	if r.bytes += len(text); r.bytes > maxBytes {
		return nil, fmt.Errorf("%s: with it, the files come to more than %d MiB", path, maxBytes>>20)
	}
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	document := &Element{File: path}
	if err := r.parse(decoder, document, 0); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r.resolve(document.Children, depth)
}

// parse reads up to the element's end. The decoder reports io.EOF only outside all elements.
func (r *reader) parse(decoder *xml.Decoder, e *Element, nesting int) error {
	if nesting > maxNesting {
		return fmt.Errorf("line %d: elements are nested more than %d deep", e.Line, maxNesting)
	}
	if r.elements++; r.elements > maxElements {
		return fmt.Errorf("line %d: there are more than %d elements", e.Line, maxElements)
	}
	var text strings.Builder
	for {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.EndElement:
			e.Text = text.String()
			return nil
		case xml.StartElement:
			child := &Element{Name: token.Name.Local, Attributes: map[string]string{}, File: e.File}
			child.Line, _ = decoder.InputPos()
			for _, attribute := range token.Attr {
				child.Attributes[attribute.Name.Local] = attribute.Value
			}
			e.Children = append(e.Children, child)
			if err := r.parse(decoder, child, nesting+1); err != nil {
				return err
			}
		}
	}
}

func (r *reader) resolve(elements []*Element, depth int) (resolved []*Element, err error) {
	for _, e := range elements {
		found := []*Element{e}
		if e.Name == "include" {
			found, err = r.include(e, depth)
		} else {
			e.Children, err = r.resolve(e.Children, depth)
		}
		if err != nil {
			return nil, err
		}
		resolved = append(resolved, found...)
	}
	return resolved, nil
}

func (r *reader) include(e *Element, depth int) ([]*Element, error) {
	href := e.Attributes["href"]
	path, err := LocalPath(href)
	switch r.includes++; {
	case err != nil:
		return nil, e.Errorf("%v", err)
	case e.Attributes["xpointer"] != "" || cmp.Or(e.Attributes["parse"], "xml") != "xml":
		return nil, e.Errorf("only a whole XML file can be included")
	case depth >= maxIncludeDepth:
		return nil, e.Errorf("includes are nested more than %d deep; does %s include itself?", maxIncludeDepth, href)
	case r.includes > maxIncludes:
		return nil, e.Errorf("there are more than %d includes", maxIncludes)
	case !filepath.IsAbs(path):
		path = filepath.Join(filepath.Dir(e.File), path)
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return r.read(path, depth+1)
	}
	for _, child := range e.Children {
		if child.Name == "fallback" {
			return r.resolve(child.Children, depth)
		}
	}
	return nil, e.Errorf("it includes %s, which does not exist", path)
}

// LocalPath returns the path in a reference, which is a path or a file: URL.
func LocalPath(reference string) (string, error) {
	address, err := url.Parse(reference)
	switch {
	case reference == "":
		return "", errors.New("no file is named")
	case err != nil || address.Scheme == "":
		return reference, nil
	case address.Scheme != "file" || address.Host != "":
		return "", fmt.Errorf("%s is not a local file; copy it here and name the copy", address.Redacted())
	}
	return cmp.Or(address.Path, address.Opaque), nil
}

// Errorf returns an error that says where the element is.
func (e *Element) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", e.File, e.Line, fmt.Sprintf(format, args...))
}
