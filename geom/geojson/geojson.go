// Package geojson reads GeoJSON (RFC 7946) into shapes, with their IDs and properties.
//
// [Read] yields each [Feature]. [Geometry.GeoShape] makes a shape on the Earth of it,
// [Geometry.Shape] one in a flat world, and [Geometry.Bounds] a box to index.
package geojson

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits. Each is checked before the work that it bounds.
const (
	maxBytes  = 1 << 30
	maxDepth  = 64
	maxValues = 50_000_000 // arrays and objects, so positions and features too
)

// Feature is a GeoJSON feature, or a geometry that stands alone.
type Feature struct {
	// ID is the "id" member: a string's text, or any other value as it is spelled, so
	// that a long number keeps its digits. It is empty if there is none.
	ID string
	// Properties is the "properties" member, for json.Unmarshal. It is {} if there is none.
	Properties json.RawMessage
	Geometry
	// Line is where the feature starts in the input, from 1.
	Line int
}

// The kinds of [Error], for use with [errors.Is].
var (
	// ErrInvalid marks input that is not GeoJSON.
	ErrInvalid = errors.New("geojson: invalid input")
	// ErrTooLarge marks input of over 1 GiB, over 64 levels of nesting, or over
	// 50,000,000 arrays and objects.
	ErrTooLarge = errors.New("geojson: input past a limit")
)

// Error says why the input was refused.
type Error struct {
	Line  int // from 1; 0 if the whole input is at fault
	Cause string
	Err   error // ErrInvalid or ErrTooLarge
}

// Error gives the line and the cause.
func (e *Error) Error() string {
	if e.Line == 0 {
		return "geojson: " + e.Cause
	}
	return fmt.Sprintf("geojson: line %d: %s", e.Line, e.Cause)
}

// Unwrap returns Err.
func (e *Error) Unwrap() error { return e.Err }

func invalid(line int, format string, args ...any) error {
	return &Error{line, fmt.Sprintf(format, args...), ErrInvalid}
}

func tooLarge(line int, format string, args ...any) error {
	return &Error{line, fmt.Sprintf(format, args...), ErrTooLarge}
}

// quote shows some input in a message: short, and with no control character.
func quote[T ~string | ~[]byte](s T) string {
	const most = 60
	if len(s) > most {
		return strconv.Quote(strings.ToValidUTF8(string(s[:most]), "") + "…")
	}
	return strconv.Quote(string(s))
}

// Read yields the features in r, in order, and stops after an error, which is r's own or
// an [*Error]. It holds all of r in memory meanwhile. The features are the caller's to keep.
//
// The input is a collection, a feature or a geometry, or several of them, one after another
// or in an array. It is UTF-8, or UTF-16 with a byte order mark. Members that the standard
// does not name are ignored, as are "bbox" and "crs".
func Read(r io.Reader) iter.Seq2[Feature, error] {
	return func(yield func(Feature, error) bool) {
		text, err := readText(r, maxBytes, maxValues)
		if err == nil {
			err = walk(text, func(f Feature) bool { return yield(f, nil) })
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(Feature{}, err)
		}
	}
}

func readText(r io.Reader, byteLimit, valueLimit int) (string, error) {
	var all strings.Builder
	if sized, ok := r.(interface{ Len() int }); ok {
		all.Grow(min(sized.Len(), byteLimit))
	}
	if _, err := io.Copy(&all, io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), int64(byteLimit)+1)); err != nil {
		return "", err
	}
	text := all.String()
	switch {
	case len(text) > byteLimit:
		return "", tooLarge(0, "the input is larger than the limit of %d GiB", byteLimit>>30)
	case strings.HasPrefix(text, "\x1F\x8B"):
		return "", invalid(0, "the input is compressed; read it through gzip.NewReader")
	case !utf8.ValidString(text): // encoding/json would garble IDs without a word
		for i, c := range text {
			if c == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
				return "", invalid(lineAt(text, i), "the text is not UTF-8; save it as that")
			}
		}
	}
	return strings.ReplaceAll(text, recordSeparator, " "), checkLimits(text, valueLimit)
}

// checkLimits runs before anything is decoded.
func checkLimits(text string, valueLimit int) error {
	depth, values := 0, 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			// Ending at a line break leaves an unclosed string to the decoder.
			for i++; i < len(text) && text[i] != '"' && text[i] != '\n'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '[', '{':
			if depth++; depth > maxDepth {
				return tooLarge(lineAt(text, i), "the JSON is nested deeper than the limit of %d levels", maxDepth)
			}
			if values++; values > valueLimit {
				return tooLarge(lineAt(text, i), "the JSON has more than the limit of %d arrays and objects", valueLimit)
			}
		case ']', '}':
			depth--
		}
	}
	return nil
}

// lineAt returns the line of a byte offset.
func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(offset, len(text))], "\n")
}
