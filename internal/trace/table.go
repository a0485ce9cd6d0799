package trace

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// readTable parses each row below the header, which is the first row that
// names all the required columns.
func readTable[T any](r io.Reader, required []string, parse func(*row) T) ([]T, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(data) {
		return nil, errors.New("the text is in another encoding; save the file as UTF-8")
	}
	text := strings.NewReplacer("\uFEFF", "", "\r\n", "\n", "\r", "\n").Replace(string(data))
	reader, header, err := findHeader(text, required)
	if err != nil {
		return nil, err
	}
	var items []T
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return items, nil
		}
		if err != nil {
			return nil, err
		}
		if blank(cells) {
			continue
		}
		line, _ := reader.FieldPos(0)
		if len(cells) > len(header) && !blank(cells[len(header):]) {
			return nil, fmt.Errorf("line %d: %q is beyond the header's %d columns; quote values that hold %q",
				line, cells[len(header):], len(header), reader.Comma)
		}
		row := &row{line: line, header: header, cells: cells}
		items = append(items, parse(row))
		if row.err != nil {
			return nil, row.err
		}
	}
}

// headerRows is how far down a header may be, below a title or notes.
const headerRows = 20

// findHeader tries each separator, and returns a reader that is just past the
// header. Failing that, it reports on the row that came closest.
func findHeader(text string, required []string) (*csv.Reader, []string, error) {
	fewest := len(required)
	problem := fmt.Errorf("no header: want a line with the columns %s", strings.Join(required, ", "))
	for _, separator := range ",;\t" {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
		for range headerRows {
			header, err := reader.Read()
			if err != nil {
				continue
			}
			for i, name := range header {
				header[i] = columnName(name)
			}
			missing := slices.DeleteFunc(slices.Clone(required), func(name string) bool { return slices.Contains(header, name) })
			if len(missing) == 0 {
				return reader, header, nil
			}
			if len(missing) < fewest {
				line, _ := reader.FieldPos(0)
				fewest, problem = len(missing), fmt.Errorf("line %d: the header has no column %s", line, strings.Join(missing, " or "))
			}
		}
	}
	return nil, nil, problem
}

// columnName reads "CPU Milli" and "cpu-milli" as cpu_milli.
func columnName(cell string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(strings.ToLower(cell), "-", " ")), "_")
}

func blank(cells []string) bool { return strings.TrimSpace(strings.Join(cells, "")) == "" }

// row gives cells by column name and keeps the first error.
type row struct {
	line          int
	header, cells []string
	err           error
}

func (r *row) has(column string) bool { return slices.Contains(r.header, column) }

func (r *row) cell(column string) string {
	if i := slices.Index(r.header, column); i >= 0 && i < len(r.cells) {
		return strings.TrimSpace(r.cells[i])
	}
	return ""
}

func (r *row) reject(column, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d, column %s: %q %s", r.line, column, r.cell(column), fmt.Sprintf(format, args...))
	}
}

func (r *row) text(column string) string {
	if slices.Contains(r.header[slices.Index(r.header, column)+1:], column) {
		r.reject(column, "is one of two values: the header has this column twice")
	}
	return r.cell(column)
}

func (r *row) required(column string) string {
	text := r.text(column)
	if text == "" {
		r.reject(column, "is missing a value")
	}
	return text
}

// number reads a whole number. It allows a fraction of zeros, except for
// exactly three: 4.000 is four thousand in much of the world.
func (r *row) number(column string, limit int64) int64 {
	digits := r.required(column)
	if point := strings.IndexAny(digits, ".,"); point >= 0 {
		if fraction := digits[point+1:]; len(fraction) != 3 && strings.Trim(fraction, "0") == "" {
			digits = digits[:point]
		}
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || n < 0 || n > limit {
		r.reject(column, "is not a whole number from 0 to %d in plain digits", limit)
		return 0
	}
	return n
}
