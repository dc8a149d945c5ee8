package scenefile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\uFEFF"

// loadText returns a file's text as UTF-8 with "\n" line ends. named is the
// user's choice of encoding, or nil.
func loadText(path string, named encoding.Encoding, w *warnings) (string, error) {
	if path == "-" {
		return readText(os.Stdin, 0, maxFileBytes, named, w)
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }() // only read from
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	if info.IsDir() {
		return "", invalid("this is a folder; name a file in it")
	}
	return readText(f, info.Size(), maxFileBytes, named, w)
}

// readText is loadText for an open file. The size of a pipe is 0.
func readText(r io.Reader, size, limit int64, named encoding.Encoding, w *warnings) (string, error) {
	tooLarge := pastLimit("the file is larger than the limit of %d GiB", limit>>30)
	if size > limit {
		return "", tooLarge
	}
	in := bufio.NewReader(r)
	if magic, _ := in.Peek(2); string(magic) == "\x1F\x8B" { // an error is met again below
		unpacked, err := gzip.NewReader(in)
		if err != nil {
			return "", readError(err)
		}
		in, tooLarge = bufio.NewReader(unpacked), pastLimit("unpacked, the file is larger than the limit of %d GiB", limit>>30)
	}
	head, err := in.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", readError(err)
	}
	var decoder transform.Transformer
	if named != nil {
		decoder = unicode.BOMOverride(named.NewDecoder())
	} else if enc, err := sniffEncoding(head); err != nil {
		return "", err
	} else if enc != nil {
		decoder = enc.NewDecoder()
	}
	var raw strings.Builder
	raw.Grow(int(size))
	if _, err := io.Copy(&raw, io.LimitReader(in, limit+1)); err != nil {
		return "", readError(err)
	}
	if int64(raw.Len()) > limit {
		return "", tooLarge
	}
	return decodeText(raw.String(), decoder, w)
}

// readError tells damage to a compressed file from a failure to read it.
func readError(err error) error {
	if _, failed := errors.AsType[*os.PathError](err); failed {
		return err
	}
	return invalid("the gzip data is damaged or cut short: %v", err)
}

// sniffEncoding recognises the wide encodings, and files that are not text.
// It returns nil for an encoding that extends ASCII.
func sniffEncoding(head []byte) (encoding.Encoding, error) {
	has := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	switch {
	case has("\xFF\xFE\x00\x00"), has("\x00\x00\xFE\xFF"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), nil
	case has("\xFF\xFE"), has("\xFE\xFF"):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), nil
	case has("PK\x03\x04"), has("\xD0\xCF\x11\xE0"):
		return nil, invalid("this is a workbook or a zip archive; save the sheet as CSV, or unpack the archive")
	case has("\x1F\x8B"):
		return nil, invalid("this file is compressed with gzip twice; unpack it first")
	case has("\x00\x00\x27\x0A"), has("SQLite format 3"), has("PAR1\x15"):
		return nil, invalid("this is a shapefile, a database or Parquet; export it as GeoJSON or CSV")
	}
	// Without a mark, UTF-16 shows as ASCII with a zero in every other byte.
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case zeros[1] > len(head)/4 && zeros[0] <= len(head)/32:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), nil
	case zeros[0] > len(head)/4 && zeros[1] <= len(head)/32:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), nil
	case len(head) > 0 && head[0] == 0:
		return nil, invalid("this is not a text file; use CSV, TSV or GeoJSON")
	}
	return nil, nil
}

func decodeText(text string, decoder transform.Transformer, w *warnings) (string, error) {
	if decoder != nil {
		var err error
		if text, _, err = transform.String(decoder, text); err != nil {
			return "", invalid("the text cannot be decoded: %v", err)
		}
		if i := strings.IndexRune(text, utf8.RuneError); i >= 0 {
			w.add(undecodable, lineAt(text, i))
		}
	} else if !utf8.ValidString(text) {
		text = repairUTF8(text, w)
	}
	// Joining files leaves marks in the middle; DOS ends a file with Ctrl-Z.
	text = strings.ReplaceAll(text, byteOrderMark, "")
	text = strings.TrimSuffix(text, "\x1A")
	if strings.Contains(text, "\r") {
		text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
	}
	if i := strings.IndexByte(text, 0); i >= 0 {
		return "", atLine(lineAt(text, i), invalid("a zero byte: the file is damaged, or is not text"))
	}
	return text, nil
}

// repairUTF8 reads every line that is not UTF-8 as Windows-1252. Going by
// lines keeps the rest of a file that two programs have written to.
func repairUTF8(text string, w *warnings) string {
	n := 0
	var out strings.Builder
	out.Grow(len(text))
	for line := range strings.Lines(strings.TrimPrefix(text, byteOrderMark)) {
		if n++; utf8.ValidString(line) {
			out.WriteString(line)
			continue
		}
		w.add(notUTF8, n)
		for i := range len(line) {
			r := charmap.Windows1252.DecodeByte(line[i])
			if r == utf8.RuneError {
				r = rune(line[i]) // unassigned bytes must not make two IDs equal
			}
			out.WriteRune(r)
		}
	}
	return out.String()
}

// lineAt returns the line of a byte offset.
func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(offset, len(text))], "\n")
}
