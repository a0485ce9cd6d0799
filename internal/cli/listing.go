package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/weft/weft/events"
)

// listing returns a command that prints items as a JSON array or as a table.
func listing[T any](c *cli, use, short, header string, fetch func(*call) ([]T, error), row func(T) []any) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: c.connected(func(c *call) error {
		items, err := fetch(c)
		if err != nil {
			return err
		}
		if c.format == jsonFormat && len(items) > partLength {
			return longJSON(c.OutOrStdout(), items)
		}
		return c.show(items, func(w io.Writer) { table(w, items, header, row) })
	})}
}

// partLength is how many items one core formats at a time.
const partLength = 500

// inParts formats items on every core, and hands over the results in order.
func inParts[T, R any](items []T, format func([]T) R, use func(R)) {
	results := make(chan chan R, runtime.GOMAXPROCS(0))
	go func() {
		defer close(results)
		for part := range slices.Chunk(items, partLength) {
			result := make(chan R, 1)
			results <- result
			go func() { result <- format(part) }()
		}
	}()
	for result := range results {
		use(<-result)
	}
}

// longJSON writes the same bytes as writeJSON.
func longJSON[T any](w io.Writer, items []T) error {
	type encoded struct {
		bytes.Buffer
		err error
	}
	const end = "\n]\n"
	var err error
	start := byte('[')
	inParts(items, func(part []T) *encoded {
		out := new(encoded)
		out.err = writeJSON(out, part)
		return out
	}, func(part *encoded) {
		if err = cmp.Or(err, part.err); err == nil {
			part.Bytes()[0], start = start, ','
			_, err = w.Write(part.Bytes()[:part.Len()-len(end)])
		}
	})
	if err == nil {
		_, err = io.WriteString(w, end)
	}
	return err
}

// table takes its header as column names separated by spaces. It does its own
// padding, since tabwriter is slow over a large cluster's containers. row is called
// from several goroutines, so it must change nothing.
func table[T any](w io.Writer, items []T, header string, row func(T) []any) {
	columns := strings.Fields(header)
	widths := make([]int, len(columns))
	for i, name := range columns {
		widths[i] = len(name)
	}
	parts := []cells{{text: []byte(strings.Join(columns, "\n") + "\n")}}
	inParts(items, func(part []T) cells {
		c := cells{widths: make([]int, len(columns))}
		for _, item := range part {
			c.add(row(item))
		}
		return c
	}, func(part cells) {
		parts = append(parts, part)
		for i, width := range part.widths {
			widths[i] = max(widths[i], width)
		}
	})
	for _, part := range parts {
		part.write(w, widths)
	}
}

// cells are rows of a table, as one line of text for each cell.
type cells struct {
	text   []byte
	widths []int
}

func (c *cells) add(row []any) {
	for i, value := range row {
		text, isText := value.(string)
		if !isText {
			text = fmt.Sprint(value)
		}
		text = cmp.Or(events.OneLine(text), "-")
		c.text = append(append(c.text, text...), '\n')
		c.widths[i] = max(c.widths[i], utf8.RuneCountInString(text))
	}
}

func (c *cells) write(w io.Writer, widths []int) {
	var line []byte
	column := 0
	for cell := range bytes.Lines(c.text) {
		if column == len(widths)-1 {
			line = append(line, cell...)
			_, _ = w.Write(line) // see say
			line, column = line[:0], 0
			continue
		}
		cell = cell[:len(cell)-1]
		line = append(append(line, cell...), strings.Repeat(" ", widths[column]+2-utf8.RuneCount(cell))...)
		column++
	}
}
